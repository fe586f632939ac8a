import { formatRef, type KubeObject, lastEditOf } from "../../../shared/api/object.ts";
import { confirm, find, lookupOf, report, type Steps, write } from "../../../shared/engine/steps.ts";
import { objectNode } from "../../../shared/gateway-api/attachment.ts";
import { createOrUpdate, type NewEvent, warning } from "../../../shared/kube/writes.ts";
import { groupBy, indexBy, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { runningConfig, storedObjectsOf } from "../output/gateway.ts";
import type { Compiled } from "../rollout/compiled.ts";
import type { GatewayRollout } from "../rollout/gateway.ts";
import type { Rollout } from "../rollout/rollout.ts";
import { extensionsIn } from "../snapshot.ts";
import { type Changes, changesSince, type Finder } from "./changes.ts";
import { type Baseline, historyRef, lostAuthIn, type readHistory, withHistory } from "./record.ts";
import { ratesOn, type statesOf } from "./states.ts";

const ROLLOUT_MS = 10_000;

export type Memoised = { readHistory: typeof readHistory; statesOf: typeof statesOf };

/** Records what the gateways had stored when this reconcile began. Each write of theirs brings another reconcile. */
export function* writeHistory(
  compiled: Compiled,
  rollout: Rollout,
  written: KubeObject[],
  memoised: Memoised,
  now: Date,
): Steps {
  const { snapshot, kuadrant, limitador, settings } = compiled;
  const ref = historyRef(kuadrant, settings);
  const [stored] = yield* find([lookupOf(ref)]);
  if (!kuadrant && !stored) return;
  const { items, baselines } = memoised.readHistory({ data: stored?.data, binaryData: stored?.binaryData });
  let byReference: Map<string, KubeObject> | undefined;
  const findObject: Finder = (reference) => {
    byReference ??= indexBy([...snapshot.policies, ...extensionsIn(snapshot), ...snapshot.routes], formatRef);
    return byReference.get(reference);
  };

  // Edits up to the second of the history's last write are recorded, but for those that were still on their way.
  const since = Math.min(stored ? lastEditOf(stored) + 1000 : 0, now.getTime() - ROLLOUT_MS);
  const sources = { find: findObject, since };

  const changed = new Map<string, Baseline | undefined>();
  const found: Changes[] = [];
  const witnesses: KubeObject[] = [];
  for (const { target, objects } of [...rollout.gateways.values()].filter(isAtRest)) {
    const { name, object } = target.gateway;
    // The policies that a gateway had before the history began are no change.
    const isNew = !baselines.has(name) && createdAt(object) > createdAt(stored);
    const earlier = baselines.get(name) ?? (isNew ? [] : undefined);
    // A route that is too large to be compiled keeps what it had.
    const isKept = ({ rule }: { rule: string }): boolean => target.oversized.has(objectNode(rule));
    const byKept = groupBy(earlier ?? [], isKept);
    const states = memoised.statesOf(target, ratesOn(target, limitador?.items)).filter((one) => !isKept(one));
    const changes = changesSince(byKept.get(false) ?? [], states, sources, now);
    const baseline = [...changes.baseline, ...(byKept.get(true) ?? [])];
    if (sameJson(baseline, baselines.get(name))) continue;
    changed.set(name, baseline);
    if (earlier) found.push(changes);
    witnesses.push(...Array.from(objects.wasm.values(), (one) => ({ ...one.ref })));
  }
  const existing = new Set(compiled.gateways.map(({ target }) => target.gateway.name));
  for (const [name, baseline] of baselines) {
    if (existing.has(name)) continue;
    changed.set(name, undefined);
    found.push(changesSince(baseline ?? [], [], sources, now));
  }

  const lost = lostAuthIn(new Map([...baselines, ...changed]).values(), now);
  yield* report({ gauges: { rules_lost_authentication: lost.length } });
  if (changed.size === 0) return;
  const news = found.flatMap((changes) => changes.items);
  // A view that is older than the history would record each change backwards. An object that took a write was current.
  const current = new Set(written.map(formatRef));
  const causes = news.flatMap(({ object }) => (current.has(object) ? [] : (findObject(object) ?? [])));
  yield* confirm([...witnesses, ...causes]);
  const desired = withHistory(stored ?? { ...ref }, [...items, ...news], changed);
  yield* write([{ ...createOrUpdate(stored, desired), quiet: true, events: found.flatMap(lossEvents) }]);
}

function createdAt(object: KubeObject | undefined): number {
  return Date.parse(object?.metadata.creationTimestamp ?? "");
}

/** Whether its objects already held what they should. */
function isAtRest({ target, objects, achieved, wasmProblem, written }: GatewayRollout): boolean {
  const stored = storedObjectsOf(objects);
  const wasTried = achieved === target.config || achieved !== runningConfig(target.stored);
  const isUntouched = written.length === stored.length && written.every((one) => stored.includes(one));
  return wasTried && isUntouched && !target.frozen && !wasmProblem;
}

function lossEvents({ opened }: Changes): NewEvent[] {
  return [...groupBy(opened, ({ plan }) => plan.path.route.object)].map(([route, matches]) => {
    const lines = matches.map(
      ({ rule, state, cause }) => `credentials are now ${state.credentials} on ${rule}, since ${cause}`,
    );
    return warning(route, "AuthenticationLost", summarise(unique(lines)));
  });
}
