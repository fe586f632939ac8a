// Finds annotations and labels that were meant for Sluice, but that it does not read as they are written.
import { FLAG_KEYS } from "../../../functions/admission/inspect.ts";
import { FALLBACK_KEYS, OPT_IN, WORKLOAD_KEYS } from "../../../shared/api/keptn/keys.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import type { Ref } from "../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../shared/api/problem.ts";
import { KINDS_WITH_MODES, MODE } from "../../../shared/kuadrant/mode.ts";
import { SCOPE, TIER_COUNTER } from "../../../shared/kuadrant/names.ts";
import { PAUSED } from "../../../shared/kuadrant/pause.ts";
import { didYouMean, editsBetween, likeliest, nearest } from "../../../shared/util/spelling.ts";
import { valuesAt } from "../fields.ts";

/** An annotation that is read only on these kinds, and that switches something on with the first of its values. */
type Switch = { kinds?: string[]; values?: [on: string, ...off: string[]] };

const ANNOTATIONS = new Map<string, Switch>([
  [OPT_IN, { kinds: [kinds.Namespace.kind], values: ["enabled", "disabled"] }],
  [MODE, { kinds: KINDS_WITH_MODES.map(({ kind }) => kind) }],
  [SCOPE, { kinds: KINDS_WITH_MODES.map(({ kind }) => kind) }],
  [TIER_COUNTER, { kinds: [kinds.PlanPolicy.kind] }],
  [PAUSED, { kinds: [kinds.Kuadrant.kind, kinds.Limitador.kind], values: ["true", "false"] }],
  [FLAG_KEYS.enabled, { values: ["true", "false"] }],
  [FLAG_KEYS.inProcess, {}],
  [FLAG_KEYS.sidecar, {}],
]);

const READ = [...ANNOTATIONS.keys(), ...WORKLOAD_KEYS, ...FALLBACK_KEYS];

/** Keptn and Sluice write these themselves, so they turn up in files that were exported from a cluster. */
const WRITTEN = /^keptn\.sh\/(app-type|task-name|inject-cert)$/;

const MAPS = ["metadata", "spec.template.metadata"].flatMap((at) => [`${at}.annotations.*`, `${at}.labels.*`]);

export function misspeltKeys(written: unknown, ref: Ref): Problem[] {
  return MAPS.flatMap((pattern) => valuesAt(written, pattern)).flatMap(({ field, value }) => {
    const key = String(field.at(-1));
    const text = READ.includes(key) ? misuseOf(key, String(value), field.at(-2) === "labels", ref) : misspellingOf(key);
    return text ? fieldWarning(ref, field, "UnknownKey", text) : [];
  });
}

function misspellingOf(key: string): string | undefined {
  const [, prefix = "", name = ""] = /^(?:(.*)\/)?(.*)$/s.exec(key) ?? [];
  if (WRITTEN.test(key) || prefix === "") return undefined;
  const projectOf = (domain: string): string => domain.split(".").at(-2) ?? domain;
  const isAlike = (known: string): boolean => {
    const domain = known.slice(0, known.indexOf("/"));
    const isSameProject = !FALLBACK_KEYS.includes(known) && editsBetween(projectOf(prefix), projectOf(domain)) <= 1;
    return isSameProject || editsBetween(prefix, domain) <= 2;
  };
  const byName = new Map(READ.filter(isAlike).map((known) => [known.slice(known.indexOf("/") + 1), known]));
  // Every key of Keptn's is known, so any other is a mistake. Under the other prefixes, only a near miss is.
  const isKeptns = prefix === "keptn.sh";
  const meant = byName.get((isKeptns ? likeliest : nearest)(name, [...byName.keys()]) ?? name);
  return meant || isKeptns ? didYouMean("Sluice does not read this key", meant) : undefined;
}

function misuseOf(key: string, value: string, isLabel: boolean, { kind }: Ref): string | undefined {
  const rule = ANNOTATIONS.get(key);
  if (!rule) return undefined;
  if (rule.kinds && !rule.kinds.includes(kind))
    return `has no effect here: Sluice reads it only on ${rule.kinds.join(", ")}`;
  if (isLabel) return didYouMean("has no effect as a label", "to put it under annotations");
  if (!rule.values || rule.values.includes(value) || value.includes("${")) return undefined;
  const meant = /^(false|no|off)$/i.test(value) ? rule.values[1] : nearest(value, rule.values);
  return didYouMean(`${JSON.stringify(value)} switches nothing on`, JSON.stringify(meant ?? rule.values[0]));
}
