import * as z from "zod";
import { int64 } from "../fields.ts";
import { anyTarget, targetAmong } from "./policy.ts";
import { rate } from "./rate-limit-policy.ts";

const plan = z.object({
  tier: z.string(),
  predicate: z.string().min(1).describe("CEL, which Authorino evaluates once it knows the caller."),
  limits: z
    .object({ daily: int64, weekly: int64, monthly: int64, yearly: int64, custom: z.array(rate) })
    .partial()
    .optional()
    .describe("Each caller in the tier gets these."),
});

export type Plan = z.infer<typeof plan>;

export const planPolicySpec = z.object({
  targetRef: anyTarget,
  plans: z.array(plan).describe("A caller gets the first tier whose predicate holds."),
});

const labels = z
  .record(z.string(), z.string())
  .refine((all) => Object.keys(all).length > 0, "at least one label must be defined")
  .meta({ minProperties: 1, description: "CEL by the name of the label." });

export const telemetryPolicySpec = z.object({
  targetRef: targetAmong([], "value is"),
  metrics: z.object({ default: z.object({ labels }) }),
});
