import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import type { Report } from "../../shared/engine/steps.ts";
import { warning } from "../../shared/kube/writes.ts";
import { nextPoll } from "../../shared/util/backoff.ts";

const POLL_MS = { shortest: 250, longest: 15_000 };

export function invalidReport(...problems: Problem[]): Report {
  return { events: problems.map(({ object, code, message }) => warning(object, code, message)) };
}

export function pollTime(now: Date, since: string | undefined): Date {
  return nextPoll(now, since ? now.getTime() - Date.parse(since) : 0, POLL_MS);
}

/** A definition or its code may appear where no watch wakes this namespace, so Sluice polls for it. */
export function definitionUnavailable(waiting: KubeObject, { message }: Problem, now: Date): Report {
  const wakeAt = pollTime(now, waiting.metadata.creationTimestamp);
  return { events: [warning(waiting, "DefinitionUnavailable", message)], wakeAt };
}

export function notADuration(object: Ref, field: string, text: string): Problem {
  const message = `${formatRef(object)}: spec.${field}: ${JSON.stringify(text)} is not a duration such as 5m`;
  return newProblem(object, INVALID, message, { field: ["spec", field] });
}
