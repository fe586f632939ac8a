// Validates and defaults an object as the API server would.
import * as z from "zod";
import { podSchema } from "../../functions/admission/inspect.ts";
import { definitions } from "../../shared/api/crds.ts";
import { gatewayClassSchema, gatewaySchema, listenerSetSchema, routeSchema } from "../../shared/api/gateway-api.ts";
import { isObjectName } from "../../shared/api/names.ts";
import { type KubeObject, objectSchema, type Ref } from "../../shared/api/object.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { fieldProblem, fieldWarning, newProblem, type Problem } from "../../shared/api/problem.ts";
import { present } from "../../shared/util/collections.ts";
import { describeIssues } from "../../shared/util/errors.ts";
import { formatField } from "../../shared/util/format.ts";
import { fieldAt, isRecord, type JsonRecord, ownField } from "../../shared/util/json.ts";
import { didYouMean, likeliest, nearest } from "../../shared/util/spelling.ts";
import { makesPods, WORKLOAD_KINDS, workloadSchema } from "../preview/pods.ts";
import { PLACEHOLDER } from "./documents.ts";
import { unknownFields, valuesAt } from "./fields.ts";
import { misspeltKeys } from "./typos/keys.ts";
import { misspeltValues } from "./typos/values.ts";

/** Tried in turn where a placeholder stands for something that is not text. */
const STAND_INS = [1, "1m", true, undefined];
const MOST_STAND_INS = 100;

const SERVED = new Map(definitions.map(({ kind, spec }) => [kind.kind, z.object({ spec })]));

const READ = new Map<string, z.ZodType>([
  ["GatewayClass", gatewayClassSchema],
  ["Gateway", gatewaySchema],
  ["ListenerSet", listenerSetSchema],
  ["XListenerSet", listenerSetSchema],
  ["HTTPRoute", routeSchema],
  ["GRPCRoute", routeSchema],
  ["Pod", podSchema],
]);

/** These only add the names of fields, for the search for misspelt ones. */
const ANY_SPEC = z.object({ spec: z.unknown() });
const ALSO_READ = new Map<string, z.ZodType>(WORKLOAD_KINDS.map((kind) => [kind, workloadSchema]));

interface Validated {
  /** Undefined if the API server would refuse it. */
  object?: KubeObject;
  problems: Problem[];
}

/** `written` is changed in place. `ref` names it in the problems, even if its metadata is invalid. */
export function validate(written: JsonRecord, ref: Ref): Validated {
  const schemas = present([objectSchema, ANY_SPEC, SERVED.get(ref.kind), READ.get(ref.kind), ALSO_READ.get(ref.kind)]);
  const unknown = unknownFields(written, schemas);
  const { object, problems } = admitted(written, ref);
  const dropped = new Set(
    SERVED.has(ref.kind) && object ? droppedFields(written.spec, object.spec, ["spec"]).map(formatField) : [],
  );
  const ofFields = unknown.flatMap(({ field, unused }) => {
    // Of other projects' kinds Sluice knows only some fields, so there only a near miss is a mistake.
    const isDropped = dropped.has(formatField(field));
    const meant = (isDropped ? likeliest : nearest)(String(field.at(-1)), unused);
    return isDropped || meant
      ? fieldWarning(ref, field, "UnknownField", didYouMean("there is no such field", meant))
      : [];
  });
  return {
    object,
    problems: [...problems, ...ofFields, ...misspeltValues(written, ref), ...misspeltKeys(written, ref)],
  };
}

function admitted(written: JsonRecord, ref: Ref): Validated {
  const refusal = (error: z.ZodError): Problem => {
    const [first] = error.issues;
    const value = first && valuesAt(written, first.path.join("."))[0]?.value;
    const meant = first?.code === "invalid_value" ? likeliest(String(value), first.values.map(String)) : undefined;
    return newProblem(ref, INVALID, didYouMean(describeIssues(error), meant), { field: first?.path ?? [] });
  };
  const shell = objectSchema.safeParse(written);
  if (!shell.success) return { problems: [refusal(shell.error)] };
  const { kind, metadata } = shell.data;
  const served = SERVED.get(kind);
  const schema = served ?? READ.get(kind) ?? (makesPods(shell.data) ? workloadSchema : undefined);
  const problems: Problem[] = [];
  if (!isObjectName(metadata.name) && !PLACEHOLDER.test(metadata.name)) {
    problems.push(fieldProblem(ref, ["metadata", "name"], INVALID, "must be lower-case letters, digits, - and ."));
  }
  if (!schema) return { object: shell.data, problems };

  if (served) written.spec ??= {};
  problems.push(...standInForPlaceholders(schema, written, ref));
  const { error, data } = schema.safeParse(written);
  if (error) return { problems: [...problems, refusal(error)] };
  return { object: { ...shell.data, spec: served ? fieldAt(data, ["spec"]) : written.spec }, problems };
}

function standInForPlaceholders(schema: z.ZodType, written: JsonRecord, ref: Ref): Problem[] {
  const badFields = (): PropertyKey[][] => schema.safeParse(written).error?.issues.map(({ path }) => path) ?? [];
  return badFields()
    .slice(0, MOST_STAND_INS)
    .flatMap((path) => {
      const holder = path.slice(0, -1).reduce((parent: object, step) => Object(Reflect.get(parent, step)), written);
      const key = path.at(-1) ?? "";
      const placeholder: unknown = Reflect.get(holder, key);
      if (typeof placeholder !== "string" || !PLACEHOLDER.test(placeholder)) return [];
      for (const standIn of STAND_INS) {
        Reflect.set(holder, key, standIn);
        if (badFields().some((bad) => formatField(bad) === formatField(path))) continue;
        const text = `${placeholder} cannot stay as text here, so it is taken as ${standIn ?? "unset"}`;
        return fieldWarning(ref, path, "Placeholder", text);
      }
      Reflect.set(holder, key, placeholder);
      return [];
    });
}

function droppedFields(written: unknown, kept: unknown, path: PropertyKey[]): PropertyKey[][] {
  if (written !== undefined && kept === undefined) return [path];
  if (Array.isArray(written) && Array.isArray(kept)) {
    return written.flatMap((item, index) => droppedFields(item, kept[index], [...path, index]));
  }
  if (!isRecord(written) || !isRecord(kept)) return [];
  return Object.entries(written).flatMap(([key, value]) => droppedFields(value, ownField(kept, key), [...path, key]));
}
