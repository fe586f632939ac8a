// FeatureFlags, FeatureFlagSources and Flagds in words. `plan` and `explain` print this.
import type { ObjectPlan } from "../../functions/flags/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { featureFlag, featureFlagSource, flagd } from "../../shared/api/openfeature/flagd.ts";
import { parseAs } from "../../shared/api/parse.ts";
import { sourcesOf } from "../../shared/flagd/sources.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { ownField, stringifyJson } from "../../shared/util/json.ts";
import type { Answer } from "./explain/answer.ts";
import { indented } from "./wording.ts";

/** It is also the shape of `-o json`. */
export type FlagReport = {
  subject: string;
  accepted: boolean;
  problems: string[];
  content: string[];
  outputs: string[];
};

export function flagReport({ object, problems, writes }: ObjectPlan, settings: Settings): FlagReport {
  return {
    subject: formatRef(object),
    accepted: problems.length === 0,
    problems: problems.map(({ message }) => message),
    content: contentOf(object, settings),
    outputs: present(writes.map(({ desired }) => desired)).map(formatRef),
  };
}

export function explainFlags(plan: ObjectPlan, settings: Settings): Answer {
  const json = flagReport(plan, settings);
  const { subject, accepted, problems, content, outputs } = json;
  const headline = `${subject}: ${accepted ? "accepted" : `not accepted, so what it gave before stays: ${problems.join("; ")}`}`;
  const lines = present([...content, outputs.length > 0 && `gives ${outputs.join(", ")}`]);
  return { lines: [headline, ...indented(lines)], json };
}

function contentOf(object: KubeObject, settings: Settings): string[] {
  if (object.kind === kinds.FeatureFlag.kind) {
    const flags = parseAs(object, featureFlag).value?.spec.flagSpec?.flags ?? {};
    return Object.entries(flags).map(([name, { state, variants, defaultVariant, targeting = {} }]) => {
      const variant = ownField(variants, defaultVariant);
      const value =
        variant === undefined
          ? defaultVariant || "the code's default"
          : `${defaultVariant} (${stringifyJson(variant)})`;
      const targeted = Object.keys(targeting).length > 0 ? ", unless its targeting chooses another variant" : "";
      return `${name}: ${state === "ENABLED" ? value + targeted : "disabled"}`;
    });
  }
  if (object.kind === kinds.Flagd.kind) {
    const spec = parseAs(object, flagd).value?.spec;
    return spec ? [`replicas: ${spec.replicas}, with FeatureFlagSource ${spec.featureFlagSource}`] : [];
  }
  const spec = parseAs(object, featureFlagSource).value?.spec;
  const sources = spec ? sourcesOf(spec, object.metadata.namespace ?? "", settings) : [];
  // An address may hold a credential.
  const lines = sources.map(
    ({ provider, flag, source }) => `${provider}: ${flag ? formatRef(flag) : source.replace(/[^/]*@|\?.*/g, "")}`,
  );
  return present([...lines, spec?.rolloutOnChange && "an edit restarts the Deployments that use it"]);
}
