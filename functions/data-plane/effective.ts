import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { memoised } from "../../shared/memo.ts";
import { groupBy, present, unique } from "../../shared/util/collections.ts";
import type { Attachment } from "./attachment.ts";
import type { Path } from "./paths.ts";
import type { Entry, Policy, PolicyLimit } from "./policies.ts";

export interface Effective {
  /** Each kind of policy is merged apart from the other. */
  kind: string;
  /** Every policy on the path, least specific first, whether or not anything of it is left. */
  policies: Policy[];
  limits: Map<string, PolicyLimit>;
  /** Guards every limit, whichever policy each came from. */
  guard?: Entry;
}

/** The policies of one kind on a path. */
export interface Chain {
  kind: string;
  policies: Policy[];
  /** Those that no atomic policy displaces, most specific first. */
  contenders: Policy[];
}

export function chainsOn(path: Path, { byNode }: Attachment): Chain[] {
  return chainsOf(
    path,
    path.nodes.map((node) => byNode.get(node)),
  );
}

const chainsOf = memoised((_path: Path, byNode: (Policy[] | undefined)[]): Chain[] => {
  const all = present(byNode)
    .flat()
    .filter(({ object }) => !isTerminating(object));
  return [...groupBy(all, ({ object }) => object.kind)].map(([kind, policies]) => {
    const heard = policies.filter((policy) => policy.merges || policy.overrides || policy === policies.at(-1));
    const lastWord = heard.findIndex(({ merges }) => !merges);
    return { kind, policies, contenders: (lastWord < 0 ? heard : heard.slice(0, lastWord + 1)).reverse() };
  });
});

/** The most specific defaults win, and the least specific overrides. */
export const merged = memoised(({ kind, policies, contenders }: Chain): Effective => {
  const limits = new Map<string, PolicyLimit>();
  let guard: Entry | undefined;
  for (const policy of contenders) {
    for (const limit of policy.limits) {
      if (policy.overrides || !limits.has(limit.name)) limits.set(limit.name, limit);
    }
    guard = policy.overrides ? (policy.guard ?? guard) : (guard ?? policy.guard);
  }
  return { kind, policies, limits, guard };
});

/** For policies that are too large to merge. */
export const unmerged = memoised(({ kind, policies }: Chain): Effective => ({ kind, policies, limits: new Map() }));

export function entriesOf({ guard, limits }: Effective): Entry[] {
  return present([guard, ...limits.values()]);
}

export interface Contest {
  /** Whether any entry of the policy, its guard included, is in the effective policy. */
  wins: boolean;
  winningLimits: PolicyLimit[];
  lostTo: KubeObject[];
}

/** How one of a path's policies fared. An entry that is simply absent lost to every policy that is left. */
export function contestOf(policy: Policy, effective: Effective): Contest {
  const left = entriesOf(effective);
  // Nothing was merged, so nothing has lost.
  if (left.length === 0) return { wins: true, winningLimits: [], lostTo: [] };
  const winners: (Entry | undefined)[] =
    policy.limits.length > left.length ? [undefined] : policy.limits.map(({ name }) => effective.limits.get(name));
  if (policy.guard) winners.push(effective.guard);
  const isOwn = ({ source }: Entry): boolean => source === policy.object;
  const lostTo = winners.includes(undefined) ? left : present(winners).filter((winner) => !isOwn(winner));
  return {
    wins: left.some(isOwn),
    winningLimits: [...effective.limits.values()].filter(isOwn),
    lostTo: unique(lostTo.map(({ source }) => source)),
  };
}
