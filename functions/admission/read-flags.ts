// The objects that a pod's flag annotations name.
import type { Definition } from "../../shared/api/definition.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Ref, refTo } from "../../shared/api/object.ts";
import { featureFlagSource } from "../../shared/api/openfeature/flagd.ts";
import { inProcessConfiguration } from "../../shared/api/openfeature/in-process-configuration.ts";
import { parseAs, type Typed } from "../../shared/api/parse.ts";
import { fileOf } from "../../shared/flagd/names.ts";
import { NOT_PERMITTED, type Source, sourceProblems } from "../../shared/flagd/sources.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { FLAG_KEYS, type FlagReferences } from "./flag-references.ts";
import { withFlagVariables } from "./flag-variables.ts";
import { type Pod, Refusal } from "./pod.ts";
import type { Getter, Readers } from "./read.ts";
import { mergeSources, withSidecar } from "./sidecar.ts";

/** Returns the function that gives a pod its flags. Throws a `Refusal`. */
export async function readFlags(
  { live, cached }: Readers,
  { mode, refs }: FlagReferences,
  namespace: string,
  settings: Settings,
): Promise<(pod: Pod) => Pod> {
  if (mode === "inProcess") {
    const configurations = await readAll(cached, refs, inProcessConfiguration, FLAG_KEYS.inProcess);
    return (pod) => withFlagVariables(pod, configurations, settings);
  }
  // Read afresh, or the pods of a rollout could get the very spec whose change started it.
  const all = await readAll(live, refs, featureFlagSource, FLAG_KEYS.sidecar);
  const config = mergeSources(
    all.map(({ spec }) => spec),
    namespace,
    settings,
  );
  const remaining = [...config.sources];
  for (const { object, spec } of all) {
    const [problem] = sourceProblems(object, remaining.splice(0, spec.sources.length), namespace, settings);
    if (problem)
      throw new Refusal(problem.code === NOT_PERMITTED ? 403 : 500, `${formatRef(object)} ${problem.message}`);
  }
  await Promise.all(config.sources.map((source) => requireFlags(live, source, namespace)));
  return (pod) => withSidecar(pod, config, namespace, settings);
}

/** Throws a `Refusal` for the first that is missing or invalid. */
async function readAll<Spec, Status>(
  reader: Getter,
  references: Ref[],
  definition: Definition<Spec, Status>,
  annotation: string,
): Promise<Typed<Spec, Status>[]> {
  const found = await Promise.all(references.map((ref) => reader.get(ref)));
  return references.map((ref, index) => {
    const object = found[index];
    if (!object) throw new Refusal(404, `${annotation}: ${formatRef(ref)} not found`);
    const { value, problem } = parseAs(object, definition);
    if (!value) throw new Refusal(500, problem.message);
    return value;
  });
}

/** Without its flags, flagd would never be ready. A file can also come from a ConfigMap that the team keeps itself. */
async function requireFlags(reader: Getter, { provider, flag }: Source, namespace: string): Promise<void> {
  if (!flag || provider === "flagd-proxy" || (await reader.get(flag))) return;
  if (provider === "file" && (await reader.get(refTo(kinds.ConfigMap, namespace, fileOf(flag, namespace).configMap))))
    return;
  throw new Refusal(404, `${FLAG_KEYS.sidecar}: ${formatRef(flag)} not found`);
}
