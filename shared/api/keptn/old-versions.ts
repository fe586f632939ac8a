// What Keptn's own CRDs drop, without a word, from a manifest of an old API version.
import * as z from "zod";
import { fieldAt } from "../../util/json.ts";
import { type Kind, kinds } from "../kinds.ts";
import { type KubeObject, LAST_APPLIED } from "../object.ts";
import { parseJsonAs } from "../parse.ts";
import { newProblem, type Problem } from "../problem.ts";
import { CHECK_LISTS } from "./keys.ts";

/** The fields of a spec that say what to check, and that Keptn's `v1` lacks. */
export const PRUNED_FIELDS: [Kind, readonly string[]][] = [
  [kinds.KeptnApp, CHECK_LISTS],
  [kinds.KeptnTaskDefinition, ["function"]],
  [kinds.KeptnEvaluationDefinition, ["source"]],
];

const manifest = z.object({ apiVersion: z.string(), spec: z.record(z.string(), z.unknown()).default({}) });

function lastApplied({ metadata }: KubeObject): z.infer<typeof manifest> | undefined {
  const text = metadata.annotations?.[LAST_APPLIED];
  return text ? parseJsonAs(manifest, text).value : undefined;
}

export function wasWrittenInOldVersion(object: KubeObject): boolean {
  const writes = [lastApplied(object), ...(object.metadata.managedFields ?? [])];
  return writes.some((one) => one?.apiVersion && one.apiVersion !== object.apiVersion);
}

/** Names what `kubectl apply` sent and the stored object lacks. Sluice never runs a check from that annotation. */
export function prunedChecks(object: KubeObject): Problem | undefined {
  const [, fields = []] = PRUNED_FIELDS.find(([{ kind }]) => kind === object.kind) ?? [];
  const applied = fields.length > 0 ? lastApplied(object)?.spec : undefined;
  const lost = fields.flatMap((field) => {
    const sent = applied?.[field];
    if (!sent || fieldAt(object, ["spec", field]) !== undefined) return [];
    if (!Array.isArray(sent)) return `spec.${field}`;
    return sent.length > 0 ? `spec.${field} (${sent.join(", ")})` : [];
  });
  const message = `the CRD dropped ${lost.join(" and ")} from the manifest, so that does not run. Install Sluice's CRDs, and apply the manifest again`;
  return lost.length > 0 ? newProblem(object, "ChecksDropped", message) : undefined;
}
