// What one path should count. A bad edit must not lift a limit, so a path that cannot get new actions keeps its stored ones.
import { fails, type Verdict } from "../../shared/api/conditions.ts";
import { actionOf, type Slot, slotsOf } from "./action-sets.ts";
import { type Effective, entriesOf } from "./effective.ts";
import type { Path } from "./paths.ts";
import type { Action, ActionSet } from "./wasm-config.ts";

export interface PathState {
  path: Path;
  effectives: Effective[];
  /** The first bad expression in its effective policy. */
  celProblem?: string;
  /** Any other reason that it gets no new actions. */
  held?: Verdict;
  /** Its actions are the stored ones. */
  keepsLastGood: boolean;
  /** Empty if it gets no action sets. */
  slots: Slot[];
  actions: Action[];
}

export interface Obstacles {
  /** Every policy by its locator, with its problem if it is invalid. */
  sources: Map<string, string | undefined>;
  /** The routes whose new limits do not fit in the limits file, and the message that says so. */
  oversized: Map<string, string>;
}

/** For a gateway whose wasm object Sluice does not write. */
export function pathWithoutActions(path: Path, effectives: Effective[], { oversized }: Obstacles): PathState {
  return {
    path,
    effectives,
    held: heldBecause(path, oversized.get(path.route.name)),
    keepsLastGood: false,
    slots: [],
    actions: [],
  };
}

export function pathState(
  path: Path,
  effectives: Effective[],
  stored: Map<string, ActionSet>,
  { sources, oversized }: Obstacles,
): PathState {
  const slots = slotsOf(path);
  const lastGood = slots.map(({ name }) => stored.get(name)).find(Boolean)?.actions ?? [];
  const lastSources = lastGood.flatMap((action) => action.sources ?? []);
  const celProblem = effectives.flatMap(entriesOf).find(({ problem }) => problem)?.problem;
  const held = heldBecause(
    path,
    oversized.get(path.route.name) ?? lastSources.map((locator) => sources.get(locator)).find(Boolean),
  );

  const blocked = Boolean(celProblem ?? held);
  // Actions whose policies have all been deleted are no longer good.
  const keepsLastGood = blocked && lastSources.some((locator) => sources.has(locator));
  const fresh = blocked ? [] : effectives.map((effective) => actionOf(path, effective));
  const actions = keepsLastGood ? lastGood : fresh;
  return { path, effectives, celProblem, held, keepsLastGood, slots: actions.length > 0 ? slots : [], actions };
}

function heldBecause({ route }: Path, problem: string | undefined): Verdict | undefined {
  return problem ? fails("Unknown", `${route.kind} ${route.name} keeps its last good limits: ${problem}`) : undefined;
}
