import {
  ADMITTED_AT,
  GATE,
  GATED,
  INHERITED_KEYS,
  keptnKey,
  keptnValue,
  type LabelsAndAnnotations,
  SINGLE_SERVICE,
} from "../../shared/api/keptn/keys.ts";
import type { Admitted, Container, Pod } from "./pod.ts";

/** Adds the gate and annotations. `source` holds the Keptn keys: the pod's own metadata, or else its parent's. */
export function withGate(pod: Pod, source: LabelsAndAnnotations, now: Date): Admitted {
  const workload = keptnValue(source, "workload");
  if (!workload) return { pod, warnings: [] };
  if (pod.spec.nodeName) {
    return { pod, warnings: ["a pod with spec.nodeName cannot be gated, so it starts without its deployment checks"] };
  }

  const annotations: Record<string, string> = { ...pod.metadata.annotations, [GATED]: "true" };
  const warnings: string[] = [];
  for (const key of source === pod.metadata ? [] : INHERITED_KEYS) {
    const value = keptnValue(source, key);
    if (value) annotations[keptnKey(key)] = value;
  }
  if (!keptnValue(source, "version")) {
    const named = keptnValue(source, "container");
    const container = pod.spec.containers.find(({ name }) => name === named);
    annotations[keptnKey("version")] = tagOf(container?.image) ?? hashOf(pod.spec.containers);
    const missing = `there is no container ${JSON.stringify(named)}, so the version is a hash`;
    if (named && !container) warnings.push(`${keptnKey("container")}: ${missing}`);
  }
  if (!keptnValue({ ...pod.metadata, annotations }, "app")) {
    annotations[keptnKey("app")] = workload;
    annotations[SINGLE_SERVICE] = "true";
  }

  const gates = pod.spec.schedulingGates ?? [];
  const hasGate = gates.some(({ name }) => name === GATE);
  const schedulingGates = hasGate ? gates : [...gates, { name: GATE }];
  // A second call for the same pod changes nothing.
  annotations[ADMITTED_AT] = (hasGate && annotations[ADMITTED_AT]) || now.toISOString();
  const metadata = { ...pod.metadata, annotations };
  return { pod: { ...pod, metadata, spec: { ...pod.spec, schedulingGates } }, warnings };
}

/** An image's tag, unless it is `latest`. A colon that is followed by a slash belongs to the registry's port. */
function tagOf(image = ""): string | undefined {
  const colon = image.lastIndexOf(":");
  const tag = colon < 0 ? "" : image.slice(colon + 1);
  return ["", "latest"].includes(tag) || tag.includes("/") ? undefined : tag;
}

/** 32-bit FNV-1a, as in Keptn, so that a workload keeps its version after a take-over. */
function hashOf(containers: Container[]): string {
  const variablesOf = ({ env }: Container): unknown[] => (env ?? []).flatMap(({ name, value }) => [name, value]);
  const parts = containers.flatMap((container) => [container.name, container.image, ...variablesOf(container)]);
  const hash = Buffer.from(parts.join("")).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5);
  return String(hash >>> 0);
}
