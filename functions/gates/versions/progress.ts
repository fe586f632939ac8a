import type { KubeObject } from "../../../shared/api/object.ts";
import type { Problem } from "../../../shared/api/problem.ts";
import type { Report } from "../../../shared/engine/steps.ts";
import { present } from "../../../shared/util/collections.ts";
import { formatDuration } from "../../../shared/util/duration.ts";
import { summarise } from "../../../shared/util/format.ts";
import type { JsonRecord } from "../../../shared/util/json.ts";
import type { Result } from "../objects.ts";

/** How far one phase of a version has come. */
export interface Progress {
  result: Result;
  /** The phase's other fields in the version's status. */
  fields?: JsonRecord;
  blockers: Blocker[];
  /** The checks to create, once the stored status says that the phase has begun. */
  newChecks?: KubeObject[];
  /** The Events and timers for as long as the phase lasts. */
  reports?: Report[];
}

/** Something that a phase waits for, or that made it fail. */
export type Blocker =
  | { type: "Check"; kind: string; name: string | undefined; result: string; job?: string; remarks: string[] }
  | { type: "NewCheck"; kind: string; name: string }
  | { type: "Problem"; problem: Problem }
  | { type: "Pods"; kind: string; name: string; timedOutAfterMs?: number }
  | { type: "Withdrawn" }
  | { type: "Workload"; name: string; version: string; result: string };

export const WAS_WITHDRAWN = "was rolled back, replaced or scaled to zero before it was deployed";

export function describeBlockers(blockers: Blocker[]): string {
  return summarise(blockers.map(describeBlocker));
}

function describeBlocker(blocker: Blocker): string {
  if (blocker.type === "Problem") return blocker.problem.message;
  if (blocker.type === "Withdrawn") return `it ${WAS_WITHDRAWN}`;
  if (blocker.type === "Workload") return `workload ${blocker.name} ${blocker.version} is ${blocker.result}`;
  const subject = `${blocker.kind} ${blocker.name}`;
  if (blocker.type === "NewCheck") return `${subject}, which is not made yet`;
  if (blocker.type === "Pods") {
    const ms = blocker.timedOutAfterMs;
    return `${subject} ${ms === undefined ? "is not ready yet" : `was not ready within ${formatDuration(ms)}`}`;
  }
  const remarks = present([blocker.job ? `Job ${blocker.job}` : undefined, ...blocker.remarks]);
  return `${subject}${remarks.length > 0 ? ` (${remarks.join(": ")})` : ""}${blocker.result === "Failed" ? " failed" : ""}`;
}
