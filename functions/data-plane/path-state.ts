// What one path should count. A bad edit must not lift a limit, so a path that cannot get new actions keeps its stored ones.

import { type DesiredCondition, falseCondition } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { memoised } from "../../shared/memo.ts";
import { actionsOf, type Slot, slotsOf } from "./action-sets.ts";
import { type Effective, entriesOf } from "./effective.ts";
import type { Path } from "./paths.ts";
import { type Action, type ActionSet, RATE_LIMIT_SERVICE } from "./wasm-config.ts";

/** What one kind of policy does on a path. A bad policy of one kind does not hold up the other. */
export interface Share {
  effective?: Effective;
  /** The first bad expression in its effective policy. */
  celProblem?: string;
  /** Any other reason that it gets no new actions. */
  held?: DesiredCondition;
  /** Its actions are the stored ones. */
  keepsLastGood: boolean;
  actions: Action[];
}

export interface PathState {
  path: Path;
  effectives: Effective[];
  shares: Share[];
  /** Empty if it gets no action sets. */
  slots: Slot[];
  actions: Action[];
}

/** Every policy by its locator, with its problem if it is invalid. */
export type Sources = Map<string, string | undefined>;

/** For a gateway whose wasm object Sluice does not write. */
export function pathWithoutActions(path: Path, effectives: Effective[], sizeProblem?: string): PathState {
  const held = heldBecause(path, sizeProblem);
  const shares = effectives.map((effective) => ({ effective, held, keepsLastGood: false, actions: [] }));
  return { path, effectives, shares, slots: [], actions: [] };
}

export const pathState = memoised(
  (
    path: Path,
    effectives: Effective[],
    stored: Map<string, ActionSet>,
    sources: Sources,
    sizeProblem: string | undefined,
  ): PathState => {
    const slots = slotsOf(path);
    const lastGood = slots.map(({ name }) => stored.get(name)).find(Boolean)?.actions ?? [];
    const shares = [kinds.TokenRateLimitPolicy, kinds.RateLimitPolicy].map((kind) =>
      shareOf(
        path,
        effectives.find((effective) => effective.kind === kind.kind),
        lastGood.filter(({ service }) => (service === RATE_LIMIT_SERVICE) === (kind === kinds.RateLimitPolicy)),
        sources,
        sizeProblem,
      ),
    );
    const [tokens = [], requests = []] = shares.map((share) => share.actions);
    // Kuadrant's order, so that a take-over reloads no gateway.
    const actions = tokens.some(mentionsAuth) ? [...requests, ...tokens] : [...tokens, ...requests];
    return { path, effectives, shares, slots: actions.length > 0 ? slots : [], actions };
  },
);

function mentionsAuth({ conditionalData }: Action): boolean {
  return conditionalData.some(({ predicates = [], data }) =>
    [...predicates, ...data.map(({ expression }) => expression.value)].some((text) => text.includes("auth.")),
  );
}

function shareOf(
  path: Path,
  effective: Effective | undefined,
  lastGood: Action[],
  sources: Sources,
  sizeProblem: string | undefined,
): Share {
  const lastSources = lastGood.flatMap((action) => action.sources ?? []);
  const celProblem = effective && entriesOf(effective).find(({ problem }) => problem)?.problem;
  const held = heldBecause(path, sizeProblem ?? lastSources.map((locator) => sources.get(locator)).find(Boolean));
  // Actions whose policies have all been deleted are no longer good.
  const keepsLastGood = Boolean(celProblem ?? held) && lastSources.some((locator) => sources.has(locator));
  const fresh = effective && !held ? actionsOf(effective, path) : [];
  return { effective, celProblem, held, keepsLastGood, actions: keepsLastGood ? lastGood : fresh };
}

function heldBecause({ route }: Path, problem: string | undefined): DesiredCondition | undefined {
  return problem
    ? falseCondition("Unknown", `${route.kind} ${route.name} keeps its last good limits: ${problem}`)
    : undefined;
}
