// `rolloutOnChange`: restarts the Deployments whose pods were made from an earlier spec of a FeatureFlagSource.
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { isTerminating, type KubeObject, lastEditOf, nameOf, textMap, timestamp } from "../../shared/api/object.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { find, type Steps, together, write } from "../../shared/engine/steps.ts";
import { isShared, referenceTo, SOURCES_ANNOTATION } from "../../shared/flagd/names.ts";
import { normal, updateField, type Write } from "../../shared/kube/writes.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { splitList } from "../../shared/util/collections.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { stringifyJson } from "../../shared/util/json.ts";

const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

/** On a restarted pod template: JSON with a digest of each spec that it was restarted for, by `namespace/name`. */
const RESTARTED_FOR = "sluice/flag-sources";

const deploymentSchema = z.object({
  spec: z.object({
    selector: z.object({ matchLabels: textMap.optional() }),
    template: z.object({ metadata: z.object({ annotations: textMap }) }),
  }),
});

/** `sources` are the namespace's own that ask for rollouts. */
export function* rollOut(sources: KubeObject[], namespace: string, settings: Settings, now: Date): Steps {
  if (sources.length === 0) return;
  const deployments = yield* find([
    { kind: kinds.Deployment, namespace: isShared(namespace, settings) ? undefined : namespace },
  ]);
  yield* write(yield* together(deployments.map((deployment) => restartOf(deployment, sources, now))));
}

function* restartOf(deployment: KubeObject, sources: KubeObject[], now: Date): Steps<Write | undefined> {
  const { namespace = "" } = deployment.metadata;
  const { selector, template } = deploymentSchema.safeParse(deployment).data?.spec ?? {};
  const annotations = template?.metadata.annotations ?? {};
  const named = splitList(annotations[SOURCES_ANNOTATION] ?? "").map((item) =>
    nameOf(referenceTo(kinds.FeatureFlagSource, item, namespace)),
  );
  const used = sources.filter((source) => named.includes(nameOf(source)));
  const known = parseJsonAs(textMap, annotations[RESTARTED_FOR] ?? "").value ?? {};
  const digestOf = ({ spec }: KubeObject): string => sha256(stringifyJson(spec)).slice(0, 10);

  // Until the first restart only the pods' ages can tell, so a start or a take-over of Sluice restarts nothing.
  const unknown = used.filter((source) => !known[nameOf(source)]);
  const pods =
    unknown.length > 0
      ? yield* find([{ kind: kinds.Pod, namespace, labels: selector?.matchLabels, metadataOnly: true }])
      : [];
  const restartedAt = Date.parse(annotations[RESTARTED_AT] ?? "") || 0;
  const isBehind = (source: KubeObject): boolean => {
    if (!unknown.includes(source)) return known[nameOf(source)] !== digestOf(source);
    // Times are whole seconds. A pod of the same second as an edit may be older, but one of its creation cannot be.
    const changedAt =
      source.metadata.generation === 1 ? Date.parse(source.metadata.creationTimestamp ?? "") - 1 : lastEditOf(source);
    const isOlder = (pod: KubeObject): boolean =>
      !isTerminating(pod) && Date.parse(pod.metadata.creationTimestamp ?? "") <= changedAt;
    return restartedAt < changedAt && pods.some(isOlder);
  };
  const cause = used.find(isBehind);
  if (!cause) return undefined;

  const digests = { ...known, ...Object.fromEntries(used.map((source) => [nameOf(source), digestOf(source)])) };
  const restarted = { ...annotations, [RESTARTED_AT]: timestamp(now), [RESTARTED_FOR]: JSON.stringify(digests) };
  const events = [normal(deployment, "Restarted", `FeatureFlagSource ${nameOf(cause)} has changed`)];
  return { ...updateField(deployment, ["spec", "template", "metadata", "annotations"], restarted), events };
}
