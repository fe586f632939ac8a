import type { CheckItem } from "../../shared/api/keptn/versions.ts";
import { controllerReference, timestamp } from "../../shared/api/object.ts";
import { create } from "../../shared/kube/writes.ts";
import { present, splitList, unique, unlessEmpty } from "../../shared/util/collections.ts";
import { summarise } from "../../shared/util/errors.ts";
import type { Check, CheckKind, Subject } from "./check-kinds.ts";
import { checkName } from "./names.ts";
import { optionsOf } from "./options.ts";
import type { Assessment, Phase } from "./phase-machine.ts";
import { combined, isFinished, type Version } from "./states.ts";
import { awaitDefinition, type Step } from "./steps.ts";
import type { World } from "./world.ts";

export interface CheckPhase {
  name: string;
  stateField: string;
  itemsField: string;
  checks: CheckKind;
  checkType: string;
  definitions: string[] | undefined;
  items: CheckItem[] | undefined;
}

/** How one of the listed definitions stands. */
interface Standing {
  item?: CheckItem;
  detail: string;
  stuck?: boolean;
  job?: string;
  steps: Step[];
}

/** A phase whose checks all start together. */
export function checkPhase(world: World, version: Version, subject: Subject, phase: CheckPhase): Phase {
  const { name, stateField, itemsField, checks, checkType, items = [] } = phase;
  const { kind } = checks.kind;

  /** By its owner, not by the item's name: the item may not have been stored yet. */
  function checkOf(definition: string | undefined): Check | undefined {
    const owned = checks
      .ownedBy(world, version.object)
      .filter((check) => check.type === checkType && check.definition === definition);
    return owned.find(({ object }) => items.some((item) => item.name === object.metadata.name)) ?? owned[0];
  }

  function itemOf({ object, definition, state }: Check): CheckItem {
    const endTime = isFinished(state) ? timestamp(world.now) : undefined;
    const { name, creationTimestamp: startTime } = object.metadata;
    return { definitionName: definition, name, status: state, startTime, endTime };
  }

  function standingOf(definition: string): Standing {
    const stored = items.find((item) => item.definitionName === definition);
    const check = checkOf(definition);
    const item = isFinished(stored?.status) ? stored : check && itemOf(check);
    if (item) {
      const remarks = check?.remarks.length ? ` (${check.remarks.join(": ")})` : "";
      return { item, detail: `${kind} ${item.name}${remarks}`, job: check?.job, steps: [] };
    }
    const { value: draft, problem } = checks.draft(world, definition, checkType, subject);
    if (!draft) return { detail: problem, stuck: true, steps: awaitDefinition(world, version.object, problem) };
    const metadata = {
      ...draft.metadata,
      namespace: world.namespace,
      name: checkName(world, checks.kind, [checkType, definition], version.object.metadata.uid),
      ownerReferences: [controllerReference(version.object)],
    };
    // The item of a deleted check is dropped first. That write fails if this pass has read an old version.
    const steps = stored ? [] : [create({ ...checks.kind, metadata, spec: draft.spec })];
    return { detail: `${kind} ${metadata.name}, which is not made yet`, steps };
  }

  function assess(): Assessment {
    const standings = unique((phase.definitions ?? []).flatMap(splitList)).map(standingOf);
    const state = combined(standings.map(({ item }) => item?.status ?? "Pending"));
    const failed = standings.filter(({ item }) => item?.status === "Failed");
    const open = standings.filter(({ item }) => item?.status !== "Succeeded");
    return {
      state: state === "Failed" && !optionsOf(world).blocksDeployment ? "Warning" : state,
      fields: { [itemsField]: unlessEmpty(present(standings.map(({ item }) => item))) },
      detail: summarise(
        failed.length > 0 ? failed.map(({ detail }) => `${detail} failed`) : open.map(({ detail }) => detail),
      ),
      jobs: present((failed.length > 0 ? failed : open).map(({ job }) => job)),
      stuck: standings.some(({ stuck }) => stuck),
      steps: standings.flatMap(({ steps }) => steps),
    };
  }

  /** A phase ends with its first failure, and its other checks run on. */
  function lateFields(): Assessment["fields"] {
    const refreshed = items.map((item) => {
      const check = isFinished(item.status) ? undefined : checkOf(item.definitionName);
      return check ? itemOf(check) : item;
    });
    return items.every((item) => isFinished(item.status)) ? {} : { [itemsField]: refreshed };
  }

  return { name, stateField, assess, lateFields };
}
