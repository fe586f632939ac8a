// What flagd needs of a set of flags, beyond what the CRD can check.
import type { Ref } from "../../shared/api/object.ts";
import type { FlagSpec } from "../../shared/api/openfeature/flagd.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { fieldProblem, type Problem } from "../../shared/api/problem.ts";
import { present, unique } from "../../shared/util/collections.ts";
import type { FieldPath } from "../../shared/util/format.ts";
import { isRecord, type JsonRecord } from "../../shared/util/json.ts";
import { didYouMean, nearest } from "../../shared/util/spelling.ts";

/** JsonLogic's, and flagd's own four. */
const OPERATORS =
  `var missing missing_some if ?: == === != !== ! !! or and > >= < <= max min + - * / % map filter reduce
  all none some merge in cat substr fractional sem_ver starts_with ends_with`.split(/\s+/);

const DEEPEST_RULE = 100;

type Fault = [field: FieldPath, text: string];

export function flagProblems(holder: Ref, { flags, $evaluators = {}, metadata }: FlagSpec): Problem[] {
  const evaluators = Object.keys($evaluators);
  const faults = [
    ...Object.entries(flags).flatMap(([name, flag]) => [
      ...variantFaults(flag, ["flags", name]),
      ...ruleFaults(flag.targeting, ["flags", name, "targeting"], evaluators),
      ...metadataFaults(flag.metadata, ["flags", name]),
    ]),
    ...Object.entries($evaluators).flatMap(([name, rule]) => ruleFaults(rule, ["$evaluators", name], evaluators)),
    ...metadataFaults(metadata),
  ];
  return faults.map(([field, text]) => fieldProblem(holder, ["spec", "flagSpec", ...field], INVALID, text));
}

function typeOf(value: unknown): string {
  if (Array.isArray(value)) return "list";
  return value === null ? "null" : (typeof value).replace("bigint", "number");
}

function variantFaults({ variants, defaultVariant }: FlagSpec["flags"][string], field: FieldPath): Fault[] {
  const names = Object.keys(variants);
  const types = unique(Object.values(variants).map(typeOf));
  const [type = ""] = types;
  const isUsable = types.length === 1 && ["boolean", "string", "number", "object"].includes(type);
  // An empty name leaves the value to the application's code.
  const isKnown = defaultVariant === "" || names.includes(defaultVariant);
  const unknown = didYouMean(
    `${JSON.stringify(defaultVariant)} is none of its variants`,
    nearest(defaultVariant, names),
  );
  return present<Fault>([
    !isUsable && [
      [...field, "variants"],
      `must be all booleans, strings, numbers or objects, but has ${types.join(" and ") || "none"}`,
    ],
    !isKnown && [[...field, "defaultVariant"], unknown],
  ]);
}

/** An object with one key is an operation. */
function ruleFaults(rule: unknown, field: FieldPath, evaluators: string[]): Fault[] {
  if (field.length > DEEPEST_RULE)
    return [[field.slice(0, 3), `nested deeper than the limit of ${DEEPEST_RULE} levels`]];
  if (Array.isArray(rule)) return rule.flatMap((item, index) => ruleFaults(item, [...field, index], evaluators));
  const [first, ...more] = isRecord(rule) ? Object.entries(rule) : [];
  if (!first) return [];
  if (more.length > 0) return [[field, "a rule must have one operator"]];
  const [operator, operands] = first;
  if (operator === "$ref") {
    const text = didYouMean(`${JSON.stringify(operands)} is not in $evaluators`, nearest(String(operands), evaluators));
    return evaluators.some((name) => name === operands) ? [] : [[field, text]];
  }
  if (OPERATORS.includes(operator)) return ruleFaults(operands, [...field, operator], evaluators);
  return [[field, didYouMean(`there is no operator ${JSON.stringify(operator)}`, nearest(operator, OPERATORS))]];
}

function metadataFaults(metadata: JsonRecord = {}, field: FieldPath = []): Fault[] {
  return Object.entries(metadata).flatMap(([key, value]): Fault[] =>
    typeof value === "object" ? [[[...field, "metadata", key], "must be a string, a number or a boolean"]] : [],
  );
}
