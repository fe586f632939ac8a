// SLUICE_VERIFY_LIMITS: queries the pods to find out whether they have loaded their limits.
import * as z from "zod";
import type { DesiredCondition } from "../../shared/api/conditions.ts";
import { conditionOf, falseCondition, isReady, trueCondition } from "../../shared/api/conditions.ts";
import { type Limit, limitSchema } from "../../shared/api/kuadrant/limitador.ts";
import { isLivePod, type KubeObject } from "../../shared/api/object.ts";
import { limitsFile } from "../../shared/kuadrant/limits-file.ts";
import { groupBy, present, unique } from "../../shared/util/collections.ts";
import { summarise } from "../../shared/util/format.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { sameJson } from "../../shared/util/json.ts";
import { identityOf } from "./limits/checks.ts";

const MOST_NAMESPACES = 10;
const MARKER_NAMESPACE = "sluice-proof";
/** Pods that have been loading for less than this get no Event. */
const RELOAD_MS = 10_000;
export const POLL_GAP_MS = { shortest: 500, longest: 60_000 };

export const loadedLimits = z.array(
  limitSchema.extend({ name: z.string().nullish() }).transform(({ name, ...limit }): Limit => limit),
);

/** The result of querying one pod. `lacks` is a limit namespace that differs. With neither field, all limits match. */
export type Answer = { pod: string; lacks?: string; error?: string };

/** The limit namespaces to query. The API server's proxy decodes `%2F`, so those with a slash cannot be queried. */
function askable(limits: Limit[]): string[] {
  return unique(limits.map(({ namespace }) => namespace))
    .filter((namespace) => /^[^/]*[^/.][^/]*$/.test(namespace))
    .slice(0, MOST_NAMESPACES);
}

function isWhollyAskable(limits: Limit[]): boolean {
  const namespaces = askable(limits);
  return limits.length > 0 && limits.every(({ namespace }) => namespaces.includes(namespace));
}

/** If not every limit can be queried, appends a marker: a limit that never matches and holds a hash of the others. */
export function withMarker(limits: Limit[]): Limit[] {
  if (isWhollyAskable(limits)) return limits;
  const conditions = [`'${sha256(limitsFile(limits)).slice(0, 16)}' == ''`];
  return [...limits, { namespace: MARKER_NAMESPACE, conditions, variables: [], max_value: 0, seconds: 1 }];
}

/** The namespaces to ask each pod about, with the limits that it must have there. */
export function expectedByNamespace(limits: Limit[]): [namespace: string, Limit[]][] {
  const asked = [...askable(limits), MARKER_NAMESPACE];
  const byNamespace = groupBy(withMarker(limits), ({ namespace }) => namespace);
  return [...byNamespace].filter(([namespace]) => asked.includes(namespace));
}

export function isAskable(pod: KubeObject): boolean {
  return isLivePod(pod) && isReady(pod);
}

/** Compares by the first of any limits for the same requests and window, since Limitador keeps only that one. */
export function areLoaded(wanted: Limit[], loaded: Limit[]): boolean {
  const counts = (limits: Limit[]): unknown =>
    Object.fromEntries(limits.toReversed().map((limit) => [identityOf(limit), `${limit.max_value}`]));
  return sameJson(counts(wanted), counts(loaded));
}

/** The `LimitsLoaded` condition. `answers` is undefined if the limits were only just written, so no pod was queried. */
export function loadedCondition(limits: Limit[], answers: Answer[] | undefined, waitedMs: number): DesiredCondition {
  const notAsked = "the pods have not been asked about these limits yet";
  if (!answers) return falseCondition("NotAsked", notAsked, { isTransient: true });
  if (answers.length === 0) return falseCondition("NoReadyPod", "there is no ready pod to ask");
  const errors = present(answers.map(({ pod, error }) => error && `${pod}: ${error}`));
  if (errors.length > 0) return falseCondition("Unreachable", summarise(errors));
  const behind = answers.flatMap(({ pod, lacks }) => {
    if (lacks === undefined) return [];
    return `${pod} ${lacks === MARKER_NAMESPACE ? "has not loaded this file" : `has other limits in the namespace ${lacks}`}`;
  });
  const isTransient = waitedMs < RELOAD_MS;
  if (behind.length > 0)
    return falseCondition(isTransient ? "Loading" : "NotLoaded", summarise(behind), { isTransient });
  const proof = isWhollyAskable(limits) ? "reports these limits" : "has loaded this file";
  return trueCondition("Loaded", `every ready pod ${proof}`);
}

/** How long `LimitsLoaded` has been false. */
export function waitedMsOf(limitador: KubeObject, now: Date): number {
  const condition = conditionOf(limitador, "LimitsLoaded");
  return condition?.status === "False" ? now.getTime() - Date.parse(condition.lastTransitionTime ?? "") || 0 : 0;
}
