import * as z from "zod";
import { AGE, define, textColumns } from "../definition.ts";
import { int32, int64 } from "../fields.ts";
import { kinds } from "../kinds.ts";
import { envVar } from "../pod-fields.ts";

const spec = z.object({
  host: z.string().default("localhost"),
  port: int32.default(8015),
  tls: z.boolean().default(false),
  cache: z
    .string()
    .regex(/^(lru|disabled)$/, "must be lru or disabled")
    .default("lru"),
  cacheMaxSize: int64.default(1000),
  envVarPrefix: z.string().default("FLAGD"),
  socketPath: z.string().optional(),
  offlineFlagSourcePath: z.string().optional(),
  selector: z.string().optional(),
  envVars: z.array(envVar).optional(),
});

export type InProcessSpec = z.infer<typeof spec>;

export const inProcessConfiguration = define({
  kind: kinds.InProcessConfiguration,
  description: "Settings of an in-process flagd provider, which pods get as environment variables.",
  spec,
  status: z.object({}),
  columns: [...textColumns({ Host: ".spec.host", Prefix: ".spec.envVarPrefix" }), AGE],
});
