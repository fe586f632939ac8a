// The items of a FeatureFlagSource's `sources`.
import { kinds } from "../api/kinds.ts";
import { isNamespaceName, isObjectName } from "../api/names.ts";
import type { Ref } from "../api/object.ts";
import type { SourceSpec } from "../api/openfeature/flagd.ts";
import { INVALID } from "../api/parse.ts";
import { fieldProblem, type Problem } from "../api/problem.ts";
import type { Settings } from "../runtime/settings.ts";
import { didYouMean, nearest } from "../util/spelling.ts";
import { mayUse, NOT_SHARED, referenceTo } from "./names.ts";

const OF_FEATURE_FLAGS = ["kubernetes", "file", "flagd-proxy"];
const PROVIDERS = [...OF_FEATURE_FLAGS, "http", "grpc", "gcs", "azblob", "s3"];

export const NOT_PERMITTED = "RefNotPermitted";

export type Source = SourceSpec["sources"][number] & {
  provider: string;
  /** Set if the source is a FeatureFlag. */
  flag: Ref | undefined;
};

/** `namespace` is that of the flagd, in which a bare name is looked for. */
export function sourcesOf(
  { sources, defaultSyncProvider }: Pick<SourceSpec, "sources" | "defaultSyncProvider">,
  namespace: string,
  settings: Settings,
): Source[] {
  return sources.map((source) => {
    const provider = source.provider || defaultSyncProvider || settings.SIDECAR_SYNC_PROVIDER;
    const flag = OF_FEATURE_FLAGS.includes(provider)
      ? referenceTo(kinds.FeatureFlag, source.source, namespace)
      : undefined;
    return { ...source, provider, flag };
  });
}

/** Why a flagd in `namespace` cannot have these, which are all the sources of `holder`. */
export function sourceProblems(holder: Ref, sources: Source[], namespace: string, settings: Settings): Problem[] {
  return sources.flatMap(({ provider, source, flag }, index) => {
    const at = (field: string, code: string, text: string): Problem =>
      fieldProblem(holder, ["spec", "sources", index, field], code, text);
    if (!PROVIDERS.includes(provider))
      return at(
        "provider",
        INVALID,
        didYouMean(`must be one of ${PROVIDERS.join(", ")}`, nearest(provider, PROVIDERS)),
      );
    if (!flag) return source ? [] : at("source", INVALID, "must not be empty");
    if (!isObjectName(flag.metadata.name) || !isNamespaceName(flag.metadata.namespace ?? ""))
      return at("source", INVALID, `must be the name or namespace/name of a FeatureFlag, for the provider ${provider}`);
    return mayUse(namespace, flag, settings)
      ? []
      : at("source", NOT_PERMITTED, `${JSON.stringify(source)} ${NOT_SHARED}`);
  });
}
