import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import type { Permission } from "../../shared/engine/reconciler.ts";
import { Cache } from "../../shared/kube/cache.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Metrics, NO_METRICS } from "../../shared/runtime/metrics.ts";
import { isChosen, type Settings } from "../../shared/runtime/settings.ts";
import { describeIssues, messageOf } from "../../shared/util/errors.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { flagReferences } from "./flag-references.ts";
import { withFlagVariables } from "./flag-variables.ts";
import { withGate } from "./gate.ts";
import { type Admitted, type Pod, podSchema, Refusal } from "./pod.ts";
import { RECENT_KINDS, type Readers, readConfigurations, readKeys } from "./read.ts";
import { type AdmissionResponse, allowWithPatch, deny, reviewResponse, reviewSchema } from "./review.ts";

export const ADMISSION_PATH = "/mutate-v1-pod";

const PARENT_KINDS = [kinds.ReplicaSet, kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.Rollout];

export const admissionPermissions: Permission[] = [
  { kinds: [...RECENT_KINDS, ...PARENT_KINDS, kinds.ControllerRevision], verbs: ["get"] },
  { kinds: [kinds.KeptnWorkloadVersion], verbs: ["list"] },
  { kinds: RECENT_KINDS, verbs: ["list", "watch"] },
];

const podCreation = z.compile(z.object({ request: z.object({ namespace: z.string().min(1), object: podSchema }) }));

/** Returns the mutated pod. Throws a `Refusal` to deny it, and passes on the error of a failed read. */
export async function admit(
  pod: Pod,
  namespace: string,
  readers: Readers,
  settings: Settings,
  now: Date,
  cache = new Cache(),
): Promise<Admitted> {
  const isOn = (feature: "gates" | "flags"): boolean => isChosen(settings, feature, "admission");
  const references = isOn("flags") && flagReferences(pod, namespace, settings.SLUICE_FLAGS_SHARED_NAMESPACES);
  const [keySource, configurations] = await Promise.all([
    isOn("gates") && readKeys(readers, pod, namespace),
    Array.isArray(references) ? readConfigurations(readers.recent, references, cache) : undefined,
  ]);
  // The gate is added first, so that the flag variables do not change a version that is hashed from the containers.
  const gated = keySource ? withGate(pod, keySource, now) : { pod, warnings: [] };
  if (references === "sidecar") gated.warnings.push("flagd sidecar mode is not supported, so this pod gets no flags");
  return configurations ? { ...gated, pod: withFlagVariables(gated.pod, configurations, settings, cache) } : gated;
}

/** Answers the text of an AdmissionReview. */
export type Admission = (text: string) => Promise<{ status: 200 | 400; body: JsonRecord }>;

/** The mutating pod webhook. It has no state and writes nothing. */
export function admission(readers: Readers, settings: Settings, log: Log, metrics: Metrics = NO_METRICS): Admission {
  const cache = new Cache();
  return async (text) => {
    const began = performance.now();
    const { value: review, problem } = parseJsonAs(reviewSchema, text);
    if (!review) return { status: 400, body: { error: problem } };
    const { uid, kind, operation } = review.request;
    if (kind.kind !== kinds.Pod.kind || operation !== "CREATE")
      return { status: 200, body: reviewResponse(uid, { allowed: true }) };

    const creation = podCreation.safeParse(review);
    if (!creation.success) return { status: 400, body: { error: describeIssues(creation.error) } };
    const { namespace, object: pod } = creation.data.request;
    let response: AdmissionResponse;
    try {
      response = allowWithPatch(pod, await admit(pod, namespace, readers, settings, new Date(), cache));
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
      const name = pod.metadata.name ?? pod.metadata.generateName;
      log.warn({ namespace, pod: name, code: refusal.code, error: refusal.message }, "pod refused");
      response = deny(refusal);
    }
    const outcome = response.allowed ? "allowed" : "refused";
    metrics.record("admission_duration_seconds", (performance.now() - began) / 1000, { outcome });
    return { status: 200, body: reviewResponse(uid, response) };
  };
}
