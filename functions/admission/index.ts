import { Hono } from "hono";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import type { Permission } from "../../shared/engine/reconciler.ts";
import { limitBody } from "../../shared/runtime/body-limit.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Metrics, NO_METRICS } from "../../shared/runtime/metrics.ts";
import { isChosen, type Settings } from "../../shared/runtime/settings.ts";
import { describeIssues, messageOf } from "../../shared/util/errors.ts";
import { flagReferences } from "./flag-references.ts";
import { withFlagVariables } from "./flag-variables.ts";
import { withGate } from "./gate.ts";
import { type Admitted, type Pod, podSchema, Refusal } from "./pod.ts";
import { RECENT_KINDS, type Readers, readConfigurations, readKeys } from "./read.ts";
import { allowing, answering, refusing, reviewSchema } from "./review.ts";

export const ADMISSION_PATH = "/mutate-v1-pod";

/** Two objects of the API server's largest size, and the rest of a review. */
const LARGEST_REVIEW_BYTES = 7 * 2 ** 20;

const { Namespace, ReplicaSet, Deployment, StatefulSet, DaemonSet, Rollout, InProcessConfiguration } = kinds;

export const admissionPermissions: Permission[] = [
  {
    kinds: [Namespace, ReplicaSet, Deployment, StatefulSet, DaemonSet, Rollout, InProcessConfiguration],
    verbs: ["get"],
  },
  { kinds: RECENT_KINDS, verbs: ["list", "watch"] },
];

const podCreation = z.object({ request: z.object({ namespace: z.string().min(1), object: podSchema }) });

/** The pod as it is to be stored. Throws a `Refusal`, or what a reader throws. */
export async function admit(pod: Pod, namespace: string, readers: Readers, settings: Settings): Promise<Admitted> {
  const isOn = (half: "gates" | "flags"): boolean => isChosen(settings, half, "admission");
  const references = isOn("flags") && flagReferences(pod, namespace, settings.SLUICE_FLAGS_SHARED_NAMESPACES);
  const [keyed, configurations] = await Promise.all([
    isOn("gates") && readKeys(readers, pod, namespace),
    Array.isArray(references) ? readConfigurations(readers.recent, references) : undefined,
  ]);
  // The gate first, so that flag variables are no part of a derived version.
  const gated = keyed ? withGate(pod, keyed) : { pod, warnings: [] };
  if (references === "sidecar") gated.warnings.push("flagd sidecar mode is not supported, so this pod gets no flags");
  return configurations ? { ...gated, pod: withFlagVariables(gated.pod, configurations, settings) } : gated;
}

/** The pod webhook. It keeps nothing and writes nothing. */
export function admission(readers: Readers, settings: Settings, log: Log, metrics: Metrics = NO_METRICS): Hono {
  return new Hono().post(ADMISSION_PATH, limitBody(LARGEST_REVIEW_BYTES), async (context) => {
    const began = performance.now();
    const { value: review, problem } = parseJsonAs(reviewSchema, await context.req.text());
    if (!review) return context.json({ error: problem }, 400);
    const { uid, kind, operation } = review.request;
    if (kind.kind !== kinds.Pod.kind || operation !== "CREATE") return context.json(answering(uid, { allowed: true }));

    const creation = podCreation.safeParse(review);
    if (!creation.success) return context.json({ error: describeIssues(creation.error) }, 400);
    const { namespace, object: pod } = creation.data.request;
    const took = (outcome: string): void =>
      metrics.record("admission_duration_seconds", (performance.now() - began) / 1000, { outcome });
    try {
      const answer = allowing(pod, await admit(pod, namespace, readers, settings));
      took("allowed");
      return context.json(answering(uid, answer));
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
      const name = pod.metadata.name ?? pod.metadata.generateName;
      log.warn({ namespace, pod: name, code: refusal.code, error: refusal.message }, "pod refused");
      took("refused");
      return context.json(answering(uid, refusing(refusal)));
    }
  });
}
