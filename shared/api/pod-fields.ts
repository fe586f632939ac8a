import * as z from "zod";
import { ownField } from "../util/json.ts";
import { int32, milliValue, type Quantity, quantity } from "./fields.ts";
import { textMap } from "./object.ts";

const texts = z.array(z.string());
const requirements = z.array(z.object({ key: z.string(), operator: z.string(), values: texts.optional() }));

export const labelSelector = z.object({ matchLabels: textMap, matchExpressions: requirements }).partial();

const nodeSelectorTerm = z.object({ matchExpressions: requirements, matchFields: requirements }).partial();

const podAffinityTerm = z.object({
  topologyKey: z.string(),
  labelSelector: labelSelector.optional(),
  namespaceSelector: labelSelector.optional(),
  namespaces: texts.optional(),
  matchLabelKeys: texts.optional(),
  mismatchLabelKeys: texts.optional(),
});

const podAffinity = z
  .object({
    requiredDuringSchedulingIgnoredDuringExecution: z.array(podAffinityTerm),
    preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ weight: int32, podAffinityTerm })),
  })
  .partial();

const nodeAffinity = z
  .object({
    requiredDuringSchedulingIgnoredDuringExecution: z.object({ nodeSelectorTerms: z.array(nodeSelectorTerm) }),
    preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ weight: int32, preference: nodeSelectorTerm })),
  })
  .partial();

export const affinity = z.object({ nodeAffinity, podAffinity, podAntiAffinity: podAffinity }).partial();

export const resourceRequirements = z
  .object({
    requests: z.record(z.string(), quantity),
    limits: z.record(z.string(), quantity),
    claims: z.array(z.object({ name: z.string(), request: z.string().optional() })),
  })
  .partial();

export type ResourceRequirements = z.infer<typeof resourceRequirements>;

export const localReference = z.object({ name: z.string().default("") });

const keySelector = localReference.extend({ key: z.string(), optional: z.boolean().optional() });

export const envVar = z.object({
  name: z.string(),
  value: z.string().optional(),
  valueFrom: z
    .object({
      configMapKeyRef: keySelector,
      secretKeyRef: keySelector,
      fieldRef: z.object({ apiVersion: z.string().optional(), fieldPath: z.string() }),
      resourceFieldRef: z.object({
        containerName: z.string().optional(),
        divisor: quantity.optional(),
        resource: z.string(),
      }),
    })
    .partial()
    .optional(),
});

export type EnvVar = z.infer<typeof envVar>;

type Amounts = Record<string, Quantity>;

/** Keeps the stored spelling of equal quantities. The API server stores `0.1` as `100m`, which is no drift. */
export function spelledAsStored(wanted: Amounts = {}, stored: Amounts = {}): Amounts | undefined {
  const amounts = Object.entries(wanted).map(([resource, amount]) => {
    const current = ownField(stored, resource);
    return [resource, current !== undefined && milliValue(current) === milliValue(amount) ? current : String(amount)];
  });
  return amounts.length > 0 ? Object.fromEntries(amounts) : undefined;
}
