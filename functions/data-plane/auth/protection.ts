// Whether a gateway's action sets send requests to Authorino, where they are not the sets that were planned.
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Router } from "../../../shared/gateway-api/routing.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { groupBy, unique } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import type { GatewayRollout } from "../gateway-writes.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import type { StoredWasm } from "../planning/history.ts";
import { oversizedRoute } from "../planning/sizes.ts";
import type { ActionSet } from "../wasm/config.ts";
import { type CompiledMatch, matchesOn, setNameOf } from "../wasm/matches.ts";
import { isInexact } from "../wasm/stored-sets.ts";
import { authActionIn } from "./actions.ts";

/** Whether requests go unchecked until the gateway has its planned sets. A rule that is only renamed does not count. */
export function needsHurry({ sets, stored }: GatewayPlan, cache: Cache): boolean {
  return cache.memo(addsProtection, sets, stored);
}

function addsProtection(wanted: ActionSet[], stored: StoredWasm): boolean {
  const checksIn = (sets: ActionSet[]): string[] =>
    sets.flatMap((set) => {
      const [action, { hostnames, predicates } = {}] = [authActionIn(set), set.routeRuleConditions];
      return action ? JSON.stringify([hostnames, predicates, action.predicates]) : [];
    });
  const checked = new Set(checksIn(stored.sets));
  return checksIn(wanted).some((check) => !checked.has(check));
}

/** The paths whose requests the gateway now serves without asking Authorino. Of other providers' gateways nothing is known. */
export function unprotectedAmong(paths: Path[], rollout: GatewayRollout, cache: Cache): Path[] {
  const { plan, sets } = rollout;
  const router = plan.provider?.router;
  return router ? paths.filter((path) => !isProtected(path, sets, router, cache)) : [];
}

/** Whether each of the path's matches has a set with an auth action. */
function isProtected(path: Path, sets: ActionSet[], router: Router, cache: Cache): boolean {
  const byName = cache.memo(protectingSets, sets);
  if (!cache.memo(oversizedRoute, path.route, cache)) {
    return matchesOn(path, router, cache).every((match) =>
      byName.get(setNameOf(match))?.some((set) => takes(set, match)),
    );
  }
  // Such a route is never compiled, so only the names can be compared.
  const { length } = path.route.spec.rules[path.ruleIndex]?.matches ?? [];
  const indexes = [...Array(length || 1).keys()];
  return path.hostnames.every((hostname) => indexes.every((index) => byName.has(setNameOf({ path, index, hostname }))));
}

function protectingSets(sets: ActionSet[]): Map<string, ActionSet[]> {
  return groupBy(sets.filter(authActionIn), ({ name }) => name);
}

/** A set keeps its name when its match is edited, so it may be about other requests by now. */
function takes(set: ActionSet, { predicates: wanted, match }: CompiledMatch): boolean {
  const stored = set.routeRuleConditions?.predicates ?? [];
  if (isInexact(set))
    return stored.some((text) => ["'", "/'"].some((end) => text.includes(`'${match.path.value}${end}`)));
  const own = stored.filter((text) => /request\.(method|url_path|headers|query)\b/.test(text));
  return wanted !== undefined && own.length > 0 && own.every((text) => wanted.includes(text));
}

/** Such as `HTTPRoute shop/toys#admin is not protected`. */
export function describeUnprotected(paths: Path[]): string | undefined {
  const rules = unique(paths.map(({ nodes }) => `${nodes.at(-1)} is not protected`));
  return rules.length > 0 ? summarise(rules) : undefined;
}
