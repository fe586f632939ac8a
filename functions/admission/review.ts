import * as z from "zod";
import { unlessEmpty } from "../../shared/util/collections.ts";
import { type JsonRecord, sameJson } from "../../shared/util/json.ts";
import type { Admitted, Pod, Refusal } from "./pod.ts";

const REVIEW = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" } as const;

export const reviewSchema = z.compile(
  z.object({
    apiVersion: z.literal(REVIEW.apiVersion),
    kind: z.literal(REVIEW.kind),
    request: z.object({
      uid: z.string().min(1),
      kind: z.object({ kind: z.string() }),
      operation: z.enum(["CREATE", "UPDATE", "DELETE", "CONNECT"]),
      namespace: z.string().optional(),
      object: z.unknown().optional(),
    }),
  }),
);

export interface AdmissionResponse {
  allowed: boolean;
  status?: { code: number; message: string };
  warnings?: string[];
  patchType?: "JSONPatch";
  patch?: string;
}

export function reviewResponse(uid: string, response: AdmissionResponse): JsonRecord {
  return { ...REVIEW, response: { uid, ...response } };
}

export function deny({ code, message }: Refusal): AdmissionResponse {
  return { allowed: false, status: { code, message } };
}

export function allowWithPatch(before: Pod, { pod, warnings }: Admitted): AdmissionResponse {
  const fields: [path: string, before: unknown, after: unknown][] = [
    ["/metadata/annotations", before.metadata.annotations, pod.metadata.annotations],
    ["/spec/schedulingGates", before.spec.schedulingGates, pod.spec.schedulingGates],
    ["/spec/initContainers", before.spec.initContainers, pod.spec.initContainers],
    ["/spec/volumes", before.spec.volumes, pod.spec.volumes],
  ];
  for (const [index, { env }] of pod.spec.containers.entries()) {
    fields.push([`/spec/containers/${index}/env`, before.spec.containers[index]?.env, env]);
  }
  const patch = fields.flatMap(([path, old, value]) => (sameJson(old, value) ? [] : { op: "add", path, value }));
  const response = { allowed: true, warnings: unlessEmpty(warnings) };
  if (patch.length === 0) return response;
  return { ...response, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") };
}
