import * as z from "zod";
import { metadataSchema } from "../../shared/api/object.ts";

const container = z.looseObject({
  name: z.string(),
  image: z.string().optional(),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).nullish(),
});

/** Keeps unknown fields, since the patch replaces whole lists. A pod with `generateName` has no name yet. */
export const podSchema = z.looseObject({
  metadata: metadataSchema.partial().extend({ creationTimestamp: z.string().nullish() }).default({}),
  spec: z.looseObject({
    containers: z.array(container),
    initContainers: z.array(container).nullish(),
    volumes: z.array(z.looseObject({ name: z.string() })).nullish(),
    nodeName: z.string().optional(),
    schedulingGates: z.array(z.looseObject({ name: z.string() })).optional(),
  }),
});

export type Pod = z.infer<typeof podSchema>;
export type Container = z.infer<typeof container>;

export interface Admitted {
  pod: Pod;
  warnings: string[];
}

/** Thrown to deny a pod. `code` is the HTTP status that the pod's creator gets. */
export class Refusal extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}
