// From the user's files to the objects that a cluster would hold.

import { basename, dirname, sep } from "node:path";
import { definitions } from "../../shared/api/crds.ts";
import { GATEWAY_API_GROUP, groupOf, isClusterScoped, type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, refTo } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { isKindOfOldOperator } from "../../shared/engine/old-operators.ts";
import { present } from "../../shared/util/collections.ts";
import { fieldAt, isRecord, type JsonRecord, recordAt, sameJson } from "../../shared/util/json.ts";
import { didYouMean, nearest } from "../../shared/util/spelling.ts";
import type { Config } from "./config.ts";
import { type Entry, type ParsedDocuments, readDocuments } from "./documents.ts";
import { type Findings, locationOf } from "./findings.ts";
import { type ManifestSource, type ReadOptions, readSources } from "./sources.ts";
import { meantKind } from "./typos/kinds.ts";
import { validate } from "./validation.ts";

const IGNORED_KINDS = [
  ...[kinds.Event, kinds.Lease, kinds.CustomResourceDefinition, kinds.MutatingWebhookConfiguration, kinds.APIService],
  ...[kinds.ControllerRevision, kinds.EndpointSlice, kinds.HorizontalPodAutoscaler],
  ...[kinds.Ingress, kinds.NetworkPolicy, kinds.Role, kinds.RoleBinding, kinds.ClusterRoleBinding],
  ...[kinds.PodMonitor, kinds.ServiceMonitor],
];
const READ_KINDS: Kind[] = Object.values(kinds).filter((kind) => !IGNORED_KINDS.includes(kind));

/** The documents of these sources. One that cannot be read or built is a finding. */
export function entriesOf(sources: ManifestSource[], findings: Findings, parsed?: ParsedDocuments): Entry[] {
  for (const { name: file, failure } of sources)
    if (failure) findings.add({ severity: "error", file, message: failure });
  return readDocuments(sources, findings, false, parsed);
}

/** What the files would send to one cluster. */
export async function readObjects(
  paths: string[],
  config: Config,
  options: ReadOptions,
  findings: Findings,
): Promise<KubeObject[]> {
  const sources = (await readSources(paths, config, options)).filter(({ name: file, text, isUnlisted }) => {
    if (isUnlisted && text) findings.add({ severity: "note", file, message: "skipped: no kustomization lists it" });
    return !isUnlisted;
  });
  const entries = entriesOf(sources, findings);
  if (!entries.some(({ value }) => fieldAt(value, ["kind"])) && !findings.has("error"))
    throw new Error(`there are no Kubernetes objects in ${paths.join(", ")}`);
  return objectsIn(entries, options.namespace, findings);
}

/** The valid objects of the kinds that Sluice reads. `namespace` is for those that name none. */
export function objectsIn(entries: Entry[], namespace: string, findings: Findings): KubeObject[] {
  const objects = new Map<string, KubeObject>();
  const refusals: { entry: Entry; id: string; problems: Problem[] }[] = [];
  for (const entry of entries) {
    const { value, origin } = entry;
    const kind = kindOf(entry, namespace, findings);
    if (!kind || !isRecord(value)) continue;
    const written = { ...value, ...kind, metadata: metadataOf(value, kind, namespace, findings) };
    const { name, namespace: given } = written.metadata;
    const ref = refTo(kind, given?.toString(), `${name ?? "without a name"}`);
    const id = formatRef(ref);
    const { object, problems } = validate(written, ref);
    if (!object) {
      refusals.push({ entry, id, problems });
      continue;
    }
    for (const problem of problems) findings.report(problem, origin);
    const earlier = findings.originOf(ref);
    if (earlier && !sameJson(objects.get(id), object)) {
      findings.at(origin, "warning", `${id}: replaces the one at ${locationOf(earlier.file, earlier.lineOf([]))}`);
    }
    findings.setOrigin(ref, origin);
    objects.set(id, object);
  }

  for (const { entry, id, problems } of refusals) {
    const { origin } = entry;
    if (objects.has(id) && isNamedAsPatch(origin.file)) {
      findings.at(origin, "note", `${id}: taken for a patch, and not applied`);
    } else {
      findings.refused.push(id);
      findings.unreadable.set(id, entry);
      for (const problem of problems) findings.report(problem, origin);
    }
  }
  return [...objects.values()];
}

/** Undefined if Sluice does not read the document, which is a finding if it should. */
function kindOf({ value, origin }: Entry, namespace: string, findings: Findings): Kind | undefined {
  const apiVersion = fieldAt(value, ["apiVersion"]);
  const name = fieldAt(value, ["kind"]);
  const known = READ_KINDS.find(({ kind }) => kind === name);
  const subject = `${name} ${fieldAt(value, ["metadata", "name"])}`;
  if (typeof apiVersion !== "string" || typeof name !== "string") {
    reportUntyped({ value, origin }, known, findings);
    return undefined;
  }
  const group = groupOf({ apiVersion, kind: name });
  const isRead = known && groupOf(known) === group;
  const meant = isRead ? undefined : meantKind({ apiVersion, kind: name }, READ_KINDS);
  const isDefined = definitions.some(({ kind }) => kind.kind === name && groupOf(kind) === group);
  if (meant) {
    const parts = present([meant.kind !== name && meant.kind, groupOf(meant) !== group && meant.apiVersion]);
    const message = didYouMean(`${subject}: there is no kind ${name} in ${apiVersion}`, parts.join(" in "));
    findings.at(origin, "warning", message, [meant.kind === name ? "apiVersion" : "kind"]);
  } else if (!isDefined && isKindOfOldOperator(group, name)) {
    findings.at(origin, "warning", `${subject}: Sluice does not serve this kind of ${group}`, ["kind"]);
  }
  if (!isRead) return undefined;

  // Of other projects' kinds Sluice reads too little for the version to matter.
  const served = definitions.find(({ kind }) => kind === known);
  const older = groupOf(known) === GATEWAY_API_GROUP ? ["v1beta1"] : served && (served.olderVersions ?? []);
  if (!older || apiVersion === known.apiVersion || older.includes(apiVersion.split("/")[1] ?? "")) return known;
  const message = didYouMean(`${subject}: apiVersion ${apiVersion} is not supported`, known.apiVersion);
  findings.at(origin, "error", message, ["apiVersion"]);
  const { namespace: own = namespace, name: objectName } = recordAt(value, ["metadata"]);
  findings.unreadable.set(formatRef(refTo(known, String(own), String(objectName))), { value, origin });
  return undefined;
}

/** For a document that lacks its `kind` or its `apiVersion`. */
function reportUntyped({ value, origin }: Entry, known: Kind | undefined, findings: Findings): void {
  const fields = recordAt(value, []);
  const missing = typeof fields.kind === "string" ? "apiVersion" : "kind";
  const misspelt = nearest(missing, Object.keys(fields));
  const subject = `${fields.kind} ${fieldAt(value, ["metadata", "name"])}`;
  if (misspelt && fields.metadata)
    findings.at(origin, "error", didYouMean(`there is no field ${misspelt}`, missing), [misspelt]);
  else if (known) findings.at(origin, "error", `${subject}: apiVersion is missing: it is ${known.apiVersion}`);
  else if (fields.apiVersion && fields.metadata) findings.at(origin, "error", "kind is missing");
  // The files of `sluice test` may lie beside the manifests.
  else if (!fields.tests) findings.at(origin, "note", "skipped: this is no Kubernetes object");
}

function metadataOf(value: JsonRecord, kind: Kind, namespace: string, findings: Findings): JsonRecord {
  const { resourceVersion, managedFields, ...metadata } = recordAt(value, ["metadata"]);
  if (typeof metadata.generateName === "string") metadata.name ??= `${metadata.generateName}xxxxx`;
  if (isClusterScoped(kind)) return { ...metadata, namespace: undefined };
  if (metadata.namespace) return metadata;
  findings.assume(`objects that name no namespace are in ${namespace}`);
  return { ...metadata, namespace };
}

/** Whether the file's name has the word "patch", as `gateway-patch.yaml` does, or it lies in a folder such as `patches/`. */
export function isNamedAsPatch(file: string): boolean {
  const wordsOf = (name: string): string[] => name.replace(/([a-z])([A-Z])/g, "$1 $2").split(/[^a-z]+/i);
  const lastWords = dirname(file)
    .split(sep)
    .map((folder) => wordsOf(folder).at(-1) ?? "");
  return [...lastWords, ...wordsOf(basename(file))].some((word) => /^patch(es)?$/i.test(word));
}
