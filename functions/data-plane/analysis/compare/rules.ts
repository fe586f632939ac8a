// What going from one stored state to another means for every request. `diff`, `plan` and `plan --against` all ask this.

import { listenerId } from "../../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../../shared/gateway-api/paths.ts";
import { groupBy, indexBy, sortBy, unique } from "../../../../shared/util/collections.ts";
import { UNPROTECTED } from "../../model/config.ts";
import { ruleIdOf } from "../../model/identity.ts";
import type { Decisions } from "../decisions.ts";
import type { GatewayView } from "../view.ts";
import { exposureFinder } from "./backends.ts";
import { type Case, casesOn } from "./cases.ts";
import { contentOf, type Difference } from "./differences.ts";
import { differencesBetween } from "./protections.ts";

export interface RuleChange {
  /** Such as `HTTPRoute shop/toys#admin`. */
  rule: string;
  /** `added`: no rule served its requests before. `removed`: none serves them now. */
  fate?: "added" | "removed";
  /** The other rule that served these requests before. */
  takesFrom?: string;
  /** Set for requests that newly reach this backend. They are compared with the rule that protected it. */
  reaches?: { backend: string; protectedBy: string };
  /** Set if the change holds on only some of the rule's listeners. */
  listeners?: string[];
  /** Those on which it holds. */
  paths: Path[];
  /** Those of the rule that it is compared with, as it was and as it is. */
  otherPaths: Path[];
  differences: Difference[];
}

export function compare(before: Decisions, after: Decisions): RuleChange[] {
  const nameOf = ({ plan }: GatewayView): string => plan.gateway.name;
  const earlier = indexBy(before.views, nameOf);
  const later = indexBy(after.views, nameOf);
  const cases = unique([...later.keys(), ...earlier.keys()]).flatMap((name) =>
    casesOn(earlier.get(name), later.get(name)),
  );
  const pathsBefore = pathsByRule(before);
  const pathsAfter = pathsByRule(after);
  const exposuresOf = exposureFinder(before.views);
  const goOn = new Set(cases.flatMap((one) => (one.before && one.after ? ruleIdOf(one.before.match.path) : [])));

  function changesOf(one: Case): RuleChange[] {
    const from = one.before?.match.path;
    const to = one.after?.match.path;
    const path = to ?? from;
    if (!path) return [];
    const rule = ruleIdOf(path);
    const isKept = from && to ? true : pathsBefore.has(rule) && pathsAfter.has(rule);
    const common = { rule, fate: isKept ? undefined : to ? "added" : "removed" } as const;
    const exposures = exposuresOf(one).map(({ backend, protectedBy, differences }) => ({
      ...common,
      paths: [path],
      reaches: { backend, protectedBy: ruleIdOf(protectedBy) },
      otherPaths: [protectedBy],
      differences,
    }));
    if (!from !== !to && (isKept || exposures.length > 0 || goOn.has(rule))) return exposures;
    const was = one.before?.state.stored ?? UNPROTECTED;
    const is = one.after?.state.stored ?? UNPROTECTED;
    const differences = differencesBetween(was, is, one.requests);
    const takesFrom = from && ruleIdOf(from) !== rule ? ruleIdOf(from) : undefined;
    const otherPaths = from ? [from, ...(pathsAfter.get(ruleIdOf(from)) ?? [])] : [];
    const change = { ...common, paths: [path], takesFrom, otherPaths, differences };
    return [to ? change : asRemoved(change), ...exposures];
  }

  const changes = cases.flatMap(changesOf).filter(({ differences }) => differences.length > 0);
  const alike = groupBy(changes, ({ rule, fate, takesFrom, reaches, differences }) =>
    [rule, fate, takesFrom, reaches?.backend, ...differences.map(contentOf)].join(),
  );
  const merged = [...alike.values()].flatMap(([first, ...more]) => {
    if (!first) return [];
    const paths = unique([first, ...more].flatMap((change) => change.paths));
    const listenersOf = (some: Path[]): string[] => unique(some.map(({ listener }) => listenerId(listener)));
    const all = (first.fate === "removed" ? pathsBefore : pathsAfter).get(first.rule) ?? [];
    const listeners = listenersOf(paths);
    return { ...first, paths, listeners: listeners.length < listenersOf(all).length ? listeners : undefined };
  });
  return sortBy(merged, ({ rule }) => rule);
}

function pathsByRule({ views }: Decisions): Map<string, Path[]> {
  return groupBy(
    views.flatMap(({ plan }) => plan.paths.map(({ path }) => path)),
    ruleIdOf,
  );
}

/** A request that is no longer served loses nothing. */
export function asRemoved(change: RuleChange): RuleChange {
  const differences = change.differences.map(
    (one): Difference => ({ ...one, change: "changed", isUncertain: undefined }),
  );
  return { ...change, fate: "removed", differences };
}
