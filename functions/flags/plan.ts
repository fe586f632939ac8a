// What one namespace should hold for its flags, and what is wrong with its FeatureFlags, FeatureFlagSources and Flagds.
import { kinds } from "../../shared/api/kinds.ts";
import {
  formatRef,
  hasLabels,
  isTerminating,
  type KubeObject,
  nameOf,
  type Ref,
  refTo,
} from "../../shared/api/object.ts";
import {
  type FlagSpec,
  featureFlag,
  featureFlagSource,
  flagd,
  type SourceSpec,
} from "../../shared/api/openfeature/flagd.ts";
import { type Parsed, parseAs } from "../../shared/api/parse.ts";
import { fieldProblem, fieldWarning, newProblem, type Problem } from "../../shared/api/problem.ts";
import { find, lookupOf, type Steps } from "../../shared/engine/steps.ts";
import {
  isShared,
  mayUse,
  PROXY,
  READS_API,
  READS_PROXY,
  referenceTo,
  SOURCES_ANNOTATION,
} from "../../shared/flagd/names.ts";
import { type Source, sourceProblems, sourcesOf } from "../../shared/flagd/sources.ts";
import { remove, type Write } from "../../shared/kube/writes.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { indexBy, present, splitList } from "../../shared/util/collections.ts";
import { accessObjects } from "./access.ts";
import { configMapFor, flagBehind, planFile } from "./files.ts";
import { flagProblems } from "./flag-rules.ts";
import { apply } from "./objects.ts";
import { proxyObjects } from "./proxy.ts";
import { ACCESS_NAME, MANAGED_LABEL } from "./resources.ts";
import { objectsOf } from "./server.ts";
import type { Snapshot } from "./snapshot.ts";

/** One of the user's objects. While it has a problem, what was made from it stays as it is. */
export interface ObjectPlan {
  object: KubeObject;
  problems: Problem[];
  /** Their failure is its problem too. */
  writes: Write[];
}

interface FlagsPlan {
  results: ObjectPlan[];
  files: Write[];
  /** The Role, and then its binding. */
  access: Write[];
  proxy: Write[];
  servers: Write[];
  removals: Write[];
  /** The FeatureFlagSources that ask for rollouts, and that new pods can have. */
  rollingOut: KubeObject[];
}

/** Only reads: the objects that are in the way of wanted ones, and lack the label by which those are listed. */
export function* planNamespace(snapshot: Snapshot, settings: Settings): Steps<FlagsPlan> {
  const { namespace, outputs } = snapshot;
  const isOwn = (object: KubeObject): boolean => object.metadata.namespace === namespace && !isTerminating(object);
  const flags = indexBy(
    snapshot.flags.filter((flag) => mayUse(namespace, flag, settings) && !isTerminating(flag)),
    formatRef,
  );
  const used = sourcesInUse(snapshot, settings);
  const withProvider = (provider: string): Ref[] =>
    present(used.map((source) => source.provider === provider && source.flag)).filter((flag) =>
      mayUse(namespace, flag, settings),
    );

  // A file is kept current for as long as its FeatureFlag exists, since older pods may still mount it.
  const filed = [...indexBy([...withProvider("file"), ...present(outputs.map(flagBehind))], formatRef).values()];
  const stored = indexBy(outputs, formatRef);
  function* readNamesakes(wanted: Ref[]): Steps {
    const missing = wanted.filter((ref) => !stored.has(formatRef(ref)));
    for (const object of yield* find(missing.map(lookupOf))) stored.set(formatRef(object), object);
  }
  yield* readNamesakes(filed.map((flag) => configMapFor(flag, namespace)));
  const files = new Map(
    present(filed.map((ref) => flags.get(formatRef(ref)))).map((flag) => {
      const { value } = readFlags(flag);
      return [flag, value && planFile(flag, value, namespace, stored.get(formatRef(configMapFor(flag, namespace))))];
    }),
  );
  const ofFlags = snapshot.flags.filter(isOwn).map((object): ObjectPlan => {
    const { write, problem } = files.get(object) ?? {};
    return { object, problems: readFlags(object).problem ?? present([problem]), writes: present([write]) };
  });

  const hasPodsWith = (annotation: string): boolean =>
    snapshot.pods.some(({ metadata }) => metadata.annotations?.[annotation]);
  // Pods that are running need these even after their FeatureFlagSource has changed.
  const needsProxy = withProvider("flagd-proxy").length > 0 || hasPodsWith(READS_PROXY);
  const needsAccess =
    isReadFromApi(snapshot, used, settings) ||
    hasPodsWith(READS_API) ||
    (isShared(namespace, settings) && outputs.some(isAccess));
  const accessWanted = needsAccess ? accessObjects(namespace, isShared(namespace, settings)) : [];
  const proxyWanted = needsProxy ? proxyObjects(namespace, settings) : [];
  yield* readNamesakes([...accessWanted, ...proxyWanted]);
  const applyAll = (wanted: KubeObject[], subject: Ref): Parsed<Write[], Problem[]> => {
    const foreign = present(wanted.map((one) => stored.get(formatRef(one)))).filter(
      (one) => !hasLabels(one, MANAGED_LABEL),
    );
    if (foreign.length === 0) return { value: wanted.map((one) => apply(one, stored.get(formatRef(one)))) };
    return {
      problem: foreign.map((one) => newProblem(subject, "NotOwned", `${formatRef(one)} belongs to someone else`)),
    };
  };
  const home = refTo(kinds.Namespace, undefined, namespace);
  const access = applyAll(accessWanted, home);
  const proxy = applyAll(proxyWanted, home);

  const hasFlags = ({ provider, flag }: Source): boolean =>
    !flag ||
    flags.has(formatRef(flag)) ||
    (provider === "file" && stored.has(formatRef(configMapFor(flag, namespace))));
  const ofSources = snapshot.sources.filter(isOwn).map((object): ObjectPlan => {
    const { value, problem } = parseAs(object, featureFlagSource);
    if (!value) return { object, problems: [problem], writes: [] };
    const sources = sourcesOf(value.spec, namespace, settings);
    const faults = sourceProblems(object, sources, namespace, settings);
    // In a shared namespace, a bare name means a FeatureFlag beside each pod.
    const isElsewhere = ({ source }: Source): boolean => isShared(namespace, settings) && !source.includes("/");
    const missing = sources.flatMap((source, index) =>
      hasFlags(source) || isElsewhere(source) || !source.flag
        ? []
        : fieldWarning(
            object,
            ["spec", "sources", index, "source"],
            NOT_FOUND,
            `${formatRef(source.flag)} does not exist`,
          ),
    );
    const has = (provider: string): boolean => sources.some((source) => source.provider === provider);
    const needed = present([(has("kubernetes") || has("flagd-proxy")) && access, has("flagd-proxy") && proxy]);
    const problems = faults.length > 0 ? faults : [...missing, ...needed.flatMap((one) => one.problem ?? [])];
    return { object, problems, writes: needed.flatMap((one) => one.value ?? []) };
  });

  const sourcesByName = indexBy(ofSources, ({ object }) => object.metadata.name);
  const ofServers: ObjectPlan[] = [];
  for (const object of snapshot.servers.filter(isOwn)) {
    const { value: wanted, problem } = wantedFor(object, sourcesByName, snapshot, settings);
    yield* readNamesakes(wanted ?? []);
    const { value: applies = [], problem: problems = [] } = wanted ? applyAll(wanted, object) : { problem: [problem] };
    const unwanted = outputs.filter((one) => isOwnedBy(object, one) && !wanted?.some(({ kind }) => kind === one.kind));
    ofServers.push({ object, problems, writes: problems.length > 0 ? [] : [...applies, ...unwanted.map(remove)] });
  }

  const isUnused = (output: KubeObject): boolean => {
    const flag = flagBehind(output);
    if (flag) return flag.metadata.namespace !== namespace && !flags.has(formatRef(flag));
    return isAccess(output) ? !needsAccess : output.metadata.name === PROXY.name && !needsProxy;
  };
  return {
    results: [...ofFlags, ...ofSources, ...ofServers],
    files: present(Array.from(files.values(), (file) => file?.write)),
    access: access.value ?? [],
    proxy: proxy.value ?? [],
    servers: ofServers.flatMap(({ writes }) => writes),
    removals: outputs.filter(isUnused).map(remove),
    rollingOut: ofSources.flatMap(({ object, problems }) =>
      problems.length === 0 && specOf(object)?.rolloutOnChange ? object : [],
    ),
  };
}

const NOT_FOUND = "NotFound";

function specOf(source: KubeObject): SourceSpec | undefined {
  return parseAs(source, featureFlagSource).value?.spec;
}

function readFlags(flag: KubeObject): Parsed<FlagSpec, Problem[]> {
  const { value, problem } = parseAs(flag, featureFlag);
  if (!value) return { problem: [problem] };
  const { flagSpec = { flags: {} } } = value.spec;
  const problems = flagProblems(flag, flagSpec);
  return problems.length > 0 ? { problem: problems } : { value: flagSpec };
}

function isAccess({ kind, metadata }: KubeObject): boolean {
  return metadata.name === ACCESS_NAME && [kinds.Role.kind, kinds.RoleBinding.kind].includes(kind);
}

function isOwnedBy(server: KubeObject, { metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === server.metadata.uid) ?? false;
}

/** The sources of the namespace's own FeatureFlagSources, and of the shared ones that its pods name. */
function sourcesInUse({ namespace, sources, pods }: Snapshot, settings: Settings): Source[] {
  const items = pods.flatMap(({ metadata }) => splitList(metadata.annotations?.[SOURCES_ANNOTATION] ?? ""));
  const named = new Set(items.map((item) => nameOf(referenceTo(kinds.FeatureFlagSource, item, namespace))));
  const usable = sources.filter(
    (one) => one.metadata.namespace === namespace || (named.has(nameOf(one)) && mayUse(namespace, one, settings)),
  );
  return present(usable.map(specOf)).flatMap((spec) => sourcesOf(spec, namespace, settings));
}

/** Whether some flagd or proxy, here or elsewhere, reads this namespace's FeatureFlags from the API server. */
function isReadFromApi({ namespace, sources }: Snapshot, used: Source[], settings: Settings): boolean {
  const elsewhere = (isShared(namespace, settings) ? sources : []).flatMap((one) => {
    const spec = specOf(one);
    return spec ? sourcesOf(spec, one.metadata.namespace ?? "", settings) : [];
  });
  return [...used, ...elsewhere].some(
    ({ provider, flag }) => provider !== "file" && flag?.metadata.namespace === namespace,
  );
}

function wantedFor(
  object: KubeObject,
  sources: Map<string, ObjectPlan>,
  { namespace, outputs, hasRoutes }: Snapshot,
  settings: Settings,
): Parsed<KubeObject[]> {
  const { value, problem } = parseAs(object, flagd);
  if (!value) return { problem };
  const { spec } = value;
  const field = ["spec", "featureFlagSource"];
  const id = formatRef(refTo(kinds.FeatureFlagSource, namespace, spec.featureFlagSource));
  const source = sources.get(spec.featureFlagSource);
  const sourceSpec = source && specOf(source.object);
  const [cause] = source?.problems ?? [];
  if (cause)
    return {
      problem: {
        ...fieldProblem(object, field, cause.code, `${id}: ${cause.message}`),
        severity: cause.severity,
        cause,
      },
    };
  if (!sourceSpec) return { problem: fieldWarning(object, field, NOT_FOUND, `${id} does not exist`) };
  if (spec.gatewayApiRoutes?.enabled && !hasRoutes)
    return {
      problem: fieldProblem(
        object,
        ["spec", "gatewayApiRoutes"],
        "MissingDependency",
        "the Gateway API is not installed",
      ),
    };
  const config = { ...sourceSpec, sources: sourcesOf(sourceSpec, namespace, settings) };
  const deployment = outputs.find(
    ({ kind, metadata }) => kind === kinds.Deployment.kind && metadata.name === value.name,
  );
  return { value: objectsOf({ object, spec, config, deployment }, settings) };
}
