// What the API server would make of an object: its defaults, and its objections.
import * as z from "zod";
import { podSchema } from "../../functions/admission/pod.ts";
import { definitions } from "../../shared/api/crds.ts";
import { gatewayClassSchema, gatewaySchema, routeSchema } from "../../shared/api/gateway-api.ts";
import { isObjectName } from "../../shared/api/names.ts";
import { type KubeObject, objectSchema } from "../../shared/api/object.ts";
import { describeIssues, formatField } from "../../shared/util/errors.ts";
import { fieldAt, isRecord, type JsonRecord } from "../../shared/util/json.ts";
import { makesPods, workloadSchema } from "../preview/pods.ts";
import { PLACEHOLDER } from "./documents.ts";
import type { Finding } from "./findings.ts";

/** Tried in turn where a placeholder stands for something that is not text. */
const STAND_INS = [1, "1m", true, undefined];
const MOST_STAND_INS = 100;

const SERVED = new Map(definitions.map(({ kind, spec }) => [kind.kind, z.object({ spec })]));

const READ = new Map<string, z.ZodType>([
  ["GatewayClass", gatewayClassSchema],
  ["Gateway", gatewaySchema],
  ["HTTPRoute", routeSchema],
  ["GRPCRoute", routeSchema],
  ["Pod", podSchema],
]);

interface Validated {
  /** Undefined if the API server would refuse it. */
  object?: KubeObject;
  findings: Pick<Finding, "severity" | "message">[];
}

/** `written` is changed in place. */
export function validate(written: JsonRecord): Validated {
  const shell = objectSchema.safeParse(written);
  if (!shell.success) return { findings: [{ severity: "error", message: describeIssues(shell.error) }] };
  const { kind, metadata } = shell.data;
  const served = SERVED.get(kind);
  const schema = served ?? READ.get(kind) ?? (makesPods(shell.data) ? workloadSchema : undefined);
  const findings: Validated["findings"] = [];
  if (!isObjectName(metadata.name) && !PLACEHOLDER.test(metadata.name)) {
    findings.push({ severity: "error", message: "metadata.name: must be lower-case letters, digits, - and ." });
  }
  if (!schema) return { object: shell.data, findings };

  if (served) written.spec ??= {};
  for (const message of standInForPlaceholders(schema, written)) findings.push({ severity: "warning", message });
  const { error, data } = schema.safeParse(written);
  if (error) return { findings: [...findings, { severity: "error", message: describeIssues(error) }] };
  if (!served) return { object: { ...shell.data, spec: written.spec }, findings };

  const spec = fieldAt(data, ["spec"]);
  for (const path of droppedFields(written.spec, spec, ["spec"])) {
    findings.push({ severity: "warning", message: `${formatField(path)}: there is no such field` });
  }
  return { object: { ...shell.data, spec }, findings };
}

function standInForPlaceholders(schema: z.ZodType, written: JsonRecord): string[] {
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
        return `${formatField(path)}: ${placeholder} cannot stay as text here, so it is taken as ${standIn ?? "unset"}`;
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
  return Object.entries(written).flatMap(([key, value]) =>
    droppedFields(value, Object.hasOwn(kept, key) ? kept[key] : undefined, [...path, key]),
  );
}
