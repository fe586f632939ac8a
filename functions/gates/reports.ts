import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { INVALID } from "../../shared/api/parse.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import type { Report } from "../../shared/engine/steps.ts";
import { warning } from "../../shared/kube/writes.ts";
import { nextPoll } from "../../shared/util/backoff.ts";

const POLL_MS = { shortest: 250, longest: 15_000 };
const SHORTEST_SLOW_POLL_MS = 1000;

export const CONFIG_MAP_UNAVAILABLE = "ConfigMapUnavailable";

export function invalidReport(...problems: Problem[]): Report {
  return { events: problems.map(({ object, code, message }) => warning(object, code, message)) };
}

export function pollTime(now: Date, since: string | undefined): Date {
  return nextPoll(now, since ? now.getTime() - Date.parse(since) : 0, POLL_MS);
}

/** For what may never happen. Each interval is as long as the wait so far, so the periodic resync soon takes over. */
export function slowPollTime(now: Date, sinceMs: number): Date {
  return new Date(now.getTime() + Math.max(SHORTEST_SLOW_POLL_MS, now.getTime() - sinceMs));
}

/** A watch reports a definition that appears. ConfigMaps are too many to watch, so a missing one is polled for. */
export function definitionUnavailable(waiting: KubeObject, { message, code }: Problem, now: Date): Report {
  const since = Date.parse(waiting.metadata.creationTimestamp ?? "");
  const wakeAt = code === CONFIG_MAP_UNAVAILABLE ? slowPollTime(now, since) : undefined;
  return { events: [warning(waiting, "DefinitionUnavailable", message)], wakeAt };
}

export function notADuration(object: Ref, field: string, text: string): Problem {
  const message = `${formatRef(object)}: spec.${field}: ${JSON.stringify(text)} is not a duration such as 5m`;
  return newProblem(object, INVALID, message, { field: ["spec", field] });
}
