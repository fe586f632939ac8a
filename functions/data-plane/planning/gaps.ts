// Where a gateway's action sets cannot follow its routes. The policies there say so in their status.
import type { Problem } from "../../../shared/api/problem.ts";
import { intersection } from "../../../shared/gateway-api/hostnames.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { type CompiledRule, ruleOf, UNMATCHABLE } from "../wasm/matches.ts";
import type { GatewayPlan } from "./gateway-plan.ts";

export interface Gaps {
  /** The rules that have problems. */
  byPath: Map<Path, CompiledRule>;
  /** By hostname, why some requests have no set of their own, and so may meet that of another rule. */
  strays: Map<string, Problem>;
}

export function gapsOf({ provider, form, paths, pinned }: GatewayPlan, cache: Cache): Gaps {
  const gaps: Gaps = { byPath: new Map(), strays: new Map() };
  if (!provider || !form || paths.every(({ effectives }) => effectives.length === 0)) return gaps;
  for (const { path } of paths) {
    const tooLarge = pinned.get(path.route.name);
    const rule = tooLarge ? undefined : ruleOf(path, provider.router, cache);
    if (rule?.problems.length) gaps.byPath.set(path, rule);
    const cause = tooLarge ?? rule?.problems.find(({ code }) => code === UNMATCHABLE);
    if (cause) for (const hostname of path.hostnames) gaps.strays.set(hostname, cause);
  }
  return gaps;
}

export function straysOnto({ hostnames }: Path, gaps: Gaps | undefined): Problem[] {
  if (!gaps?.strays.size) return [];
  return [...gaps.strays].flatMap(([other, cause]) => (hostnames.some((own) => intersection(own, other)) ? cause : []));
}
