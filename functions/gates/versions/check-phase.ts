// A phase of tasks or of evaluations. Its checks all start together.
import type { CheckItem } from "../../../shared/api/keptn/versions.ts";
import { controllerReference, type KubeObject, timestamp } from "../../../shared/api/object.ts";
import { type Steps, together, write } from "../../../shared/engine/steps.ts";
import { create } from "../../../shared/kube/writes.ts";
import { present, unlessEmpty } from "../../../shared/util/collections.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import type { Check } from "../checks/kinds.ts";
import { checkName } from "../names.ts";
import { combined, isFinished, type Version } from "../objects.ts";
import { definitionUnavailable } from "../reports.ts";
import type { NamespaceState } from "../state.ts";
import { inheritedItem, type Lineage, lineageOf } from "./lineage.ts";
import { type CheckPhase, checksIn, itemsOf, phasesOf } from "./phases.ts";
import type { Blocker, Progress } from "./progress.ts";

export function* assessChecks(state: NamespaceState, version: Version, phase: CheckPhase): Steps<Progress> {
  const definitions = checksIn(version.spec, phase);
  // The result of a check that has passed is kept when the spec drops the check, for the pods of an older template.
  const unlisted = itemsOf(version, phase).filter(
    ({ definitionName = "", status }) => status === "Succeeded" && !definitions.includes(definitionName),
  );
  const checks = yield* together(definitions.map((definition) => assessCheck(state, version, phase, definition)));
  const failed = checks.filter(({ item }) => item?.status === "Failed");
  const open = checks.filter(({ item }) => item?.status !== "Succeeded");
  return {
    result: combined(checks.map(({ item }) => item?.status ?? "Pending")),
    fields: { [phase.itemsField]: unlessEmpty([...present(checks.map(({ item }) => item)), ...unlisted]) },
    blockers: (failed.length > 0 ? failed : open).map(({ blocker }) => blocker),
    newChecks: present(checks.map(({ newCheck }) => newCheck)),
    reports: open.flatMap(({ blocker }) =>
      blocker.type === "Problem" ? definitionUnavailable(version.object, blocker.problem, state.now) : [],
    ),
  };
}

/** Creates the checks that the phase lacks, and takes them as far as they can go now. */
export function* startChecks(state: NamespaceState, version: Version, phase: CheckPhase): Steps {
  const { newChecks = [] } = yield* assessChecks(state, version, phase);
  yield* write(newChecks.map(create));
  const names = newChecks.map(({ metadata }) => metadata.name);
  yield* phase.checks.run(state, names);
}

/** A phase ends with its first failure while its other checks run on, so their items can change later. */
export function refreshedItems(state: NamespaceState, version: Version): JsonRecord {
  const fields: JsonRecord = {};
  for (const phase of phasesOf(version)) {
    if (!phase.checks || itemsOf(version, phase).every((item) => isFinished(item.status))) continue;
    const lineage = lineageOf(state, version);
    fields[phase.itemsField] = itemsOf(version, phase).map((item) => {
      const check = !isFinished(item.status) && findCheck(state, lineage, phase, item.definitionName);
      return check ? itemFor(check, state.now) : item;
    });
  }
  return fields;
}

function* assessCheck(
  state: NamespaceState,
  version: Version,
  phase: CheckPhase,
  definition: string,
): Steps<{ blocker: Blocker; item?: CheckItem; newCheck?: KubeObject }> {
  const { checks, checkType } = phase;
  const { kind } = checks.kind;
  const lineage = lineageOf(state, version);
  const counted = itemsOf(version, phase).filter(({ name = "" }) => !lineage.retried.includes(name));
  const stored = counted.find((item) => item.definitionName === definition);
  const check = findCheck(state, lineage, phase, definition);
  const found = check ? itemFor(check, state.now) : inheritedItem(lineage, phase, definition);
  const item = isFinished(stored?.status) ? stored : found;
  if (item) {
    const { name, status: result } = item;
    return { item, blocker: { type: "Check", kind, name, result, job: check?.job, remarks: check?.remarks ?? [] } };
  }
  const { value: draft, problem } = yield* checks.draft(state, definition, checkType, version);
  if (!draft) return { blocker: { type: "Problem", problem } };
  const name = checkName(state, checks.kind, [checkType, definition], version.object.metadata.uid, lineage.retried);
  const ownerReferences = [controllerReference(version.object)];
  const metadata = { ...draft.metadata, namespace: state.namespace, name, ownerReferences };
  // A deleted check is created again only after a write has dropped its item, which fails on an outdated version.
  const newCheck = stored ? undefined : { ...checks.kind, metadata, spec: draft.spec };
  return { blocker: { type: "NewCheck", kind, name }, newCheck };
}

/** A check is found by its owner and not by its item, since the item may not have been stored yet. */
function findCheck(state: NamespaceState, lineage: Lineage, phase: CheckPhase, definition?: string): Check | undefined {
  const matching = lineage.versions
    .flatMap(({ object }) => phase.checks.ownedBy(state, object))
    .filter((check) => check.type === phase.checkType && check.definition === definition)
    .filter(({ object }) => !lineage.retried.includes(object.metadata.name));
  const names = lineage.versions.flatMap((version) => itemsOf(version, phase)).map(({ name }) => name);
  return matching.find(({ object }) => names.includes(object.metadata.name)) ?? matching[0];
}

function itemFor({ object, definition, result }: Check, now: Date): CheckItem {
  const endTime = isFinished(result) ? timestamp(now) : undefined;
  const { name, creationTimestamp: startTime } = object.metadata;
  return { definitionName: definition, name, status: result, startTime, endTime };
}
