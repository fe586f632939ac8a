import { describeWait, isGated, type Source, type WaitingGroup, waitsOf } from "../../../functions/gates/inspect.ts";
import { GATED, keptnKey } from "../../../shared/api/keptn/keys.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { present } from "../../../shared/util/collections.ts";
import { count, describeAge, indented } from "../wording.ts";
import type { Answer } from "./answer.ts";

export const GATE_REMOVED = keptnKey("scheduling-gate-removed");

/** For each version among the pods: what it waits for, since when, and where to look. Pods from files have no age. */
export async function explainWorkload(source: Source, pods: KubeObject[], haveAge: boolean): Promise<Answer> {
  const namespace = pods[0]?.metadata.namespace ?? "";
  const wasGated = (pod: KubeObject): boolean =>
    isGated(pod) || [GATED, GATE_REMOVED].some((key) => pod.metadata.annotations?.[key]);
  const groups = await waitsOf(source, pods.filter(wasGated));
  const lines = groups.flatMap((group) => {
    const held = group.pods.filter(isGated);
    const time = held[0]?.metadata.creationTimestamp;
    const since = time && haveAge ? ` since ${time} (${describeAge(source.now.getTime() - Date.parse(time))} ago)` : "";
    const state = held.length > 0 ? `${count(held, "pod")} held${since}` : `${count(group.pods, "pod")} released`;
    return [`version ${group.version} of ${group.workloadName}: ${state}`, ...waitLines(group, namespace)];
  });
  const grouped = new Set(groups.flatMap((group) => group.pods));
  const nameless = pods.filter((pod) => !grouped.has(pod) && isGated(pod));
  const others = pods.filter((pod) => !grouped.has(pod) && !isGated(pod));
  const needs = "that takes an annotated namespace, an owner and a workload name";
  const remarks = present([
    nameless.length > 0 && `${count(nameless, "pod")} held, with no workload and version to check`,
    others.length > 0 && `${count(others, "pod")} never gated: ${needs}`,
    pods.length === 0 && "there are no pods",
  ]);
  const namesOf = (some: KubeObject[]): string[] => some.map(({ metadata }) => metadata.name);
  const versions = groups.map(({ workloadName, version, pods: own, wait, advice }) => ({
    workload: workloadName,
    version,
    held: namesOf(own.filter(isGated)),
    released: namesOf(own.filter((pod) => !isGated(pod))),
    reason: wait.reason,
    message: describeWait(wait),
    advice,
  }));
  return {
    lines: [...lines, ...remarks],
    json: { versions, heldWithoutVersion: namesOf(nameless), neverGated: namesOf(others) },
  };
}

export function waitLines({ wait, advice }: WaitingGroup, namespace = ""): string[] {
  const blockers = "blockers" in wait ? wait.blockers : [];
  const jobs = present(blockers.map((blocker) => blocker.type === "Check" && blocker.job));
  return indented([
    describeWait(wait),
    ...jobs.map((job) => `kubectl logs --namespace ${namespace} job/${job}`),
    ...advice,
  ]);
}
