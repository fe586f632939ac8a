import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import type { Permission } from "../../shared/engine/reconciler.ts";
import { limitBody, parseBody } from "../../shared/runtime/http.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Metrics, NO_METRICS } from "../../shared/runtime/metrics.ts";
import { isChosen, type Settings } from "../../shared/runtime/settings.ts";
import { describeIssues, messageOf } from "../../shared/util/errors.ts";
import { flagReferences } from "./flag-references.ts";
import { withGate } from "./gate.ts";
import { type Admitted, type Pod, podSchema, Refusal } from "./pod.ts";
import { CACHED_KINDS, type Readers, readKeys } from "./read.ts";
import { readFlags } from "./read-flags.ts";
import { type AdmissionResponse, allowWithPatch, deny, reviewResponse, reviewSchema } from "./review.ts";

export const ADMISSION_PATH = "/mutate-v1-pod";

/** Room for two objects of the API server's largest size, `object` and `oldObject`, and the rest of the review. */
const LARGEST_REVIEW_BYTES = 7 * 2 ** 20;

const PARENT_KINDS = [kinds.ReplicaSet, kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.Rollout];

export const admissionPermissions: Permission[] = [
  { kinds: [...CACHED_KINDS, ...PARENT_KINDS, kinds.ControllerRevision], verbs: ["get"] },
  { kinds: [kinds.FeatureFlagSource, kinds.FeatureFlag, kinds.ConfigMap], verbs: ["get"] },
  { kinds: [kinds.KeptnWorkloadVersion], verbs: ["list"] },
  { kinds: CACHED_KINDS, verbs: ["list", "watch"] },
];

const podCreation = z.object({ request: z.object({ namespace: z.string().min(1), object: podSchema }) });

/** Returns the mutated pod. Throws a `Refusal` to deny it, and passes on the error of a failed read. */
export async function admit(
  pod: Pod,
  namespace: string,
  readers: Readers,
  settings: Settings,
  now: Date,
): Promise<Admitted> {
  const isOn = (feature: "gates" | "flags"): boolean => isChosen(settings, feature, "admission");
  const references = isOn("flags") && flagReferences(pod, namespace, settings);
  const [keySource, withFlags] = await Promise.all([
    isOn("gates") && readKeys(readers, pod, namespace),
    references && readFlags(readers, references, namespace, settings),
  ]);
  // The gate is added first, so that the flag variables do not change a version that is hashed from the containers.
  const gated = keySource ? withGate(pod, keySource, now) : { pod, warnings: [] };
  return withFlags ? { ...gated, pod: withFlags(gated.pod) } : gated;
}

/** The mutating pod webhook. It writes nothing, and answers only at the paths that `isServed` accepts. */
export function admission(
  readers: Readers,
  settings: Settings,
  log: Log,
  metrics: Metrics = NO_METRICS,
  isServed = async (path: string): Promise<boolean> => path === ADMISSION_PATH,
): Hono {
  async function respond(pod: Pod, namespace: string): Promise<AdmissionResponse> {
    try {
      return allowWithPatch(pod, await admit(pod, namespace, readers, settings, new Date()));
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
      const name = pod.metadata.name ?? pod.metadata.generateName;
      log.warn({ namespace, pod: name, code: refusal.code, error: refusal.message }, "pod refused");
      return deny(refusal);
    }
  }

  const app = new Hono();
  app.use(async (context, next) => ((await isServed(context.req.path)) ? next() : context.notFound()));
  app.post("*", limitBody(LARGEST_REVIEW_BYTES), async (context) => {
    const began = performance.now();
    const review = parseBody(reviewSchema, await context.req.text());
    const { uid, kind, operation } = review.request;
    if (kind.kind !== kinds.Pod.kind || operation !== "CREATE")
      return context.json(reviewResponse(uid, { allowed: true }));

    const creation = podCreation.safeParse(review);
    if (!creation.success) return context.json({ error: describeIssues(creation.error) }, 400);
    const response = await respond(creation.data.request.object, creation.data.request.namespace);
    const outcome = response.allowed ? "allowed" : "refused";
    metrics.record("admission_duration_seconds", (performance.now() - began) / 1000, { outcome });
    return context.json(reviewResponse(uid, response));
  });
  app.notFound((context) =>
    context.json({ error: "only a POST to the webhook's registered path is served here" }, 404),
  );
  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    log.error({ error: messageOf(error) }, "webhook failed");
    return context.json({ error: "the webhook failed, and its log says why" }, 500);
  });
  return app;
}
