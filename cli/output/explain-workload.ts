import type { DeclaredCheck, Source, Wait } from "../../functions/gates/inspect.ts";
import { checksOf, describeWait, isGated, waitsOf } from "../../functions/gates/inspect.ts";
import { GATED, keptnKey } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { isControlledBy, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { present } from "../../shared/util/collections.ts";
import { describeCheck } from "../preview/workloads.ts";
import { count, indented } from "./wording.ts";

const GATE_REMOVED = keptnKey("scheduling-gate-removed");

export async function podsOf(reader: Reader, object: KubeObject): Promise<KubeObject[]> {
  if (object.kind === kinds.Pod.kind) return [object];
  const { namespace } = object.metadata;
  const [pods = [], sets = []] = await Promise.all([
    reader.list(kinds.Pod, { namespace }),
    reader.list(kinds.ReplicaSet, { namespace }),
  ]);
  const owners = [object, ...sets.filter((set) => isControlledBy(set, object))];
  return pods.filter((pod) => !isTerminating(pod) && owners.some((owner) => isControlledBy(pod, owner)));
}

/** For each version among the pods: what it waits for, since when, and where to look. `age` says how long ago a time was. */
export async function explainWorkload(
  source: Source,
  pods: KubeObject[],
  age?: (time: string) => string,
): Promise<string[]> {
  const namespace = pods[0]?.metadata.namespace ?? "";
  const wasGated = (pod: KubeObject): boolean =>
    isGated(pod) || [GATED, GATE_REMOVED].some((key) => pod.metadata.annotations?.[key]);
  const groups = await waitsOf(source, pods.filter(wasGated));
  const lines = groups.flatMap((group) => {
    const held = group.pods.filter(isGated);
    const since = held[0]?.metadata.creationTimestamp;
    const state =
      held.length > 0
        ? `${count(held, "pod")} held${since && age ? ` since ${since} (${age(since)})` : ""}`
        : `${count(group.pods, "pod")} released`;
    return [`version ${group.version} of ${group.workloadName}: ${state}`, ...waitLines(group.wait, namespace)];
  });
  const placed = new Set(groups.flatMap((group) => group.pods));
  const [nameless, others] = [true, false].map((gated) =>
    pods.filter((pod) => !placed.has(pod) && isGated(pod) === gated),
  );
  return present([
    ...lines,
    nameless?.length ? `${count(nameless, "pod")} held, with no workload and version to check` : undefined,
    others?.length
      ? `${count(others, "pod")} never gated: that takes an annotated namespace, an owner and a workload name`
      : undefined,
    pods.length === 0 && "there are no pods",
  ]);
}

/** For `sluice plan`: the checks that a new pod would get. */
export async function gatesOn(source: Source, pod: KubeObject): Promise<string[]> {
  const declared = pod.metadata.annotations?.[GATED] && (await checksOf(source, pod));
  if (!declared) return [];
  const listed = (wanted: (check: DeclaredCheck) => boolean): string =>
    declared.checks
      .filter(wanted)
      .map((check) => `${check.context ? "the app's " : ""}${describeCheck(check)}`)
      .join(", ");
  const [before, after] = [listed((check) => check.holdsPods), listed((check) => !check.holdsPods)];
  const current = (await source.client.get(pod)) ?? pod;
  const gated = `version ${declared.version} of ${declared.workloadName} is gated`;
  if (!before && current.metadata.annotations?.[GATE_REMOVED] === undefined) {
    const reasons = (await waitsOf(source, [current])).flatMap(({ wait }) => waitLines(wait, pod.metadata.namespace));
    return [`${gated}, with no checks before it`, ...reasons];
  }
  return present([
    before ? `${gated} until these pass: ${before}` : `${gated}, and released at once: it has no checks before it`,
    after !== "" && `checked afterwards by: ${after}`,
  ]);
}

function waitLines(wait: Wait, namespace = ""): string[] {
  const blockers = "blockers" in wait ? wait.blockers : [];
  const jobs = present(blockers.map((blocker) => blocker.type === "Check" && blocker.job));
  return indented([describeWait(wait), ...jobs.map((job) => `kubectl logs --namespace ${namespace} job/${job}`)]);
}
