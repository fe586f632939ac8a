import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { groupBy, present, unique } from "../../shared/collections.ts";
import { memoised } from "../../shared/memo.ts";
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

/** One for each kind of policy that is on the path. */
export function effectivePolicies(path: Path, { byNode }: Attachment): Effective[] {
  return mergedByKind(
    path,
    path.nodes.map((node) => byNode.get(node)),
  );
}

const mergedByKind = memoised((_path: Path, byNode: (Policy[] | undefined)[]): Effective[] => {
  const policies = present(byNode)
    .flat()
    .filter(({ object }) => !isTerminating(object));
  return [...groupBy(policies, ({ object }) => object.kind)].map(([kind, ofKind]) => merged(kind, ofKind));
});

/** The most specific defaults win, and the least specific overrides. */
function merged(kind: string, policies: Policy[]): Effective {
  const limits = new Map<string, PolicyLimit>();
  let guard: Entry | undefined;
  for (const policy of policies.toReversed()) {
    if (!policy.merges) {
      if (!policy.overrides && policy !== policies.at(-1)) continue;
      limits.clear();
      guard = undefined;
    }
    for (const limit of policy.limits) {
      if (policy.overrides || !limits.has(limit.name)) limits.set(limit.name, limit);
    }
    guard = policy.overrides ? (policy.guard ?? guard) : (guard ?? policy.guard);
  }
  return { kind, policies, limits, guard };
}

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
  const pairs: [own: Entry, winner: Entry | undefined][] = policy.limits.map((limit) => [
    limit,
    effective.limits.get(limit.name),
  ]);
  if (policy.guard) pairs.push([policy.guard, effective.guard]);
  const winners = pairs.filter(([own, winner]) => own !== winner).map(([, winner]) => winner);
  const lostTo = winners.includes(undefined) ? entriesOf(effective) : present(winners);
  return {
    wins: winners.length < pairs.length,
    winningLimits: policy.limits.filter((limit) => effective.limits.get(limit.name) === limit),
    lostTo: unique(lostTo.map(({ source }) => source)),
  };
}
