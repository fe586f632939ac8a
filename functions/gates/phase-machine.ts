// The one machine that takes a workload's version, or an app's, through its phases.
import { timestamp } from "../../shared/api/object.ts";
import type { NewEvent } from "../../shared/kube/writes.ts";
import { updateStatus } from "../../shared/kube/writes.ts";
import type { JsonRecord } from "../../shared/util/json.ts";
import { hasPassed, isFinished, type State, type Version } from "./states.ts";
import { inform, type Step, warn } from "./steps.ts";

export interface Assessment {
  state: State;
  /** Its other fields of the status. */
  fields: JsonRecord;
  /** What it waits for, or why it failed. */
  detail: string;
  /** It cannot go on until somebody acts. */
  stuck?: boolean;
  /** Those whose logs would tell more. */
  jobs?: string[];
  /** What moves it on. These are taken only once the stored status says that the phase has begun. */
  steps: Step[];
}

export interface Phase {
  name: string;
  stateField: string;
  /** A phase that is switched off stays pending. */
  off?: boolean;
  assess(): Assessment;
  /** Fields that can still change after the phase has ended. */
  lateFields?(): JsonRecord;
}

export interface Course {
  version: Version;
  level: "Workload" | "App";
  phases: Phase[];
  /** Stored when the first phase begins. */
  startFields?: JsonRecord;
}

export function advance({ version, level, phases, startFields }: Course, now: Date): Step[] {
  const { object } = version;
  const stored: JsonRecord = version.status ?? {};
  const status: JsonRecord = Object.assign({}, ...phases.map((phase) => phase.lateFields?.()));
  if (isFinished(version.status?.status)) return [updateStatus(object, status)];

  if (!stored.currentPhase) Object.assign(status, startFields);
  for (const { stateField } of phases) status[stateField] = stored[stateField] ?? "Pending";
  status.startTime = stored.startTime ?? timestamp(now);
  const announces: NewEvent[] = [];
  const store = (fields: JsonRecord): Step => ({
    ...updateStatus(object, { ...status, ...fields }),
    events: announces,
  });

  for (const [index, { name, stateField, off, assess }] of phases.entries()) {
    if (off || hasPassed(stored[stateField])) continue;
    const hasBegun = stored.currentPhase === name;
    if (!hasBegun) announces.push(inform(object, `${name}Started`, "started"));
    const { state, fields, detail, steps } = assess();
    Object.assign(status, fields, { [stateField]: state, currentPhase: name });

    if (state === "Failed") {
      for (const later of phases.slice(index + 1)) status[later.stateField] = "Deprecated";
      announces.push(warn(object, `${name}Failed`, detail), warn(object, `${level}CompletedFailed`, `${name} failed`));
      return [store({ status: "Failed", endTime: timestamp(now) })];
    }
    if (!hasPassed(state)) return [store({ status: "Progressing" }), ...(hasBegun ? steps : [])];
    const outcome = state === "Warning" ? `${detail}, but blockDeployment is false` : "passed";
    announces.push(inform(object, `${name}Finished`, outcome));
  }
  announces.push(inform(object, `${level}CompletedFinished`, "every phase has passed"));
  return [store({ currentPhase: "Completed", status: "Succeeded", endTime: timestamp(now) })];
}
