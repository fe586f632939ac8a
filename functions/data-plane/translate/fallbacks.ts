// What a request meets that no known rule serves, such as one for a route that is newer than the gateway's configuration.

import type { Listener } from "../../../shared/gateway-api/graph.ts";
import { mostSpecific } from "../../../shared/gateway-api/hostnames.ts";
import type { Policy, PolicyChain } from "../../../shared/gateway-api/merging.ts";
import { groupBy, sameItems } from "../../../shared/util/collections.ts";
import { closedBy, type Protection, type RuleConfig, UNPROTECTED } from "../model/config.ts";
import { isAuth } from "../model/identity.ts";
import type { PathPlan } from "./plan.ts";

export type FallbackOf = (listener: Listener, hostname: string) => Protection;

/**
 * On a hostname of a route that has an AuthPolicy, such a request is denied. Elsewhere it meets the policies `above` its
 * listener's routes. Those have no AuthConfig and no counters of their own, so it uses those of a path that has just these
 * policies. Without such a path, an AuthPolicy denies it. The `stranded` rules, whose section is gone, close their hostnames too.
 */
export function fallbackChooser(
  paths: PathPlan[],
  above: Map<Listener, PolicyChain[]>,
  stranded: RuleConfig[],
): FallbackOf {
  const spread = paths.flatMap((plan) => plan.path.hostnames.map((hostname) => ({ hostname, plan })));
  const byHostname = groupBy(spread, ({ hostname }) => hostname);
  const usable = paths.filter(({ isWritten, rule }) => isWritten && rule?.isUsable);
  const donors = new Map(
    [...above.values()].flat().map((chain) => [chain, usable.find((plan) => givenBy(chain, plan))] as const),
  );

  return (listener, hostname) => {
    const neighbours = mostSpecific(byHostname, hostname)?.map(({ plan }) => plan) ?? [];
    const kept = stranded.find(({ hostnames }) => hostnames.includes(hostname))?.protection.auth;
    const closed = kept ? closedBy(kept.sources) : neighbours.map(closedByOwnAuth).find(Boolean);
    if (closed) return closed;
    const parts = (above.get(listener) ?? []).flatMap((chain) => {
      // A route on the same hostname is likeliest to be the same tenant's.
      const donor =
        neighbours.find((plan) => plan.isWritten && plan.rule?.isUsable && givenBy(chain, plan)) ?? donors.get(chain);
      const given = donor && givenBy(chain, donor);
      return given ?? (isAuth(chain) ? closedBy(objectsOf(chain.contenders)) : []);
    });
    const auth = parts.find((part) => part.auth)?.auth;
    return parts.length > 0 ? { auth, limits: parts.flatMap(({ limits }) => limits) } : UNPROTECTED;
  };
}

function objectsOf(policies: Policy[]): Policy["object"][] {
  return policies.map(({ object }) => object);
}

function givenBy({ contenders }: PolicyChain, { policies }: PathPlan): Protection | undefined {
  return policies.find((plan) => plan.contenders && sameItems(plan.contenders, contenders))?.given;
}

/** Auth that is only kept counts as the route's own, since its policy cannot be read. */
function closedByOwnAuth({ path, policies, authName }: PathPlan): Protection | undefined {
  if (!authName) return undefined;
  const { contenders, given } = policies.find(isAuth) ?? {};
  const own = contenders?.filter(({ target }) => path.nodes.indexOf(target) > 1);
  if (!own) return closedBy(given?.auth?.sources ?? []);
  return own.length > 0 ? closedBy(objectsOf(own)) : undefined;
}
