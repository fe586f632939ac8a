// Files often leave out the routes that a policy covers. This compares what the policies ask for on any route that could
// attach: to a gateway, or under the name that a policy targets.

import { objectNode } from "../../../../shared/gateway-api/attachment.ts";
import { listenerId, type NodeId } from "../../../../shared/gateway-api/graph.ts";
import { chainsOn, merge, type Policy } from "../../../../shared/gateway-api/merging.ts";
import { groupBy, present, unique } from "../../../../shared/util/collections.ts";
import { requiresAuth } from "../../expressions/fields.ts";
import type { Protection } from "../../model/config.ts";
import { isAuth, routeIdOf } from "../../model/identity.ts";
import { translateAuth } from "../../translate/auth.ts";
import { translateLimits } from "../../translate/rate-limits.ts";
import { tierChooser } from "../../translate/tiers.ts";
import { completeWanted } from "../complete.ts";
import type { Decisions } from "../decisions.ts";
import { ANYWHERE } from "../proof/domains.ts";
import { RequestSet } from "../proof/request-set.ts";
import { contentOf } from "./differences.ts";
import { differencesBetween } from "./protections.ts";
import { asRemoved, type RuleChange } from "./rules.ts";

/** `deleted` has the printed references of the objects that the change takes out of the files. */
export function compareUnattached(before: Decisions, after: Decisions, deleted: Set<string>): RuleChange[] {
  const was = policiesByTarget(before);
  const is = policiesByTarget(after);
  const targets = unique([...was.keys(), ...is.keys()]);
  const isDeleted = (target: NodeId): boolean => deleted.has(objectNode(target));
  const isOnRoute = (target: NodeId): boolean => /^\w+Route /.test(target);
  const followedBefore = routesWhere(before, true);
  const followedAfter = routesWhere(after, false);
  const ofRoutes = targets.filter(
    (target) =>
      isOnRoute(target) &&
      !isDeleted(target) &&
      ((was.has(target) && !followedBefore.has(objectNode(target))) ||
        (is.has(target) && !followedAfter.has(objectNode(target)))),
  );
  // A policy on a whole gateway matters only if one of its listeners has none of its own.
  const listeners = groupBy(
    after.graph.gateways.flatMap((one) => one.listeners.map(listenerId)),
    objectNode,
  );
  const ofGateways = targets.filter((target) => {
    const isCovered = listeners.get(target)?.every((listener) => targets.includes(listener));
    return !isOnRoute(target) && !isCovered;
  });
  const nodesOf = (target: NodeId | undefined): NodeId[] => (target ? unique([objectNode(target), target]) : []);

  const everything = new RequestSet(after.solver, ANYWHERE);
  const askedBefore = protectionAsker(before, was);
  const askedAfter = protectionAsker(after, is);
  const changeOn = (gateway: NodeId | undefined, route?: NodeId): RuleChange => {
    const nodes = [...nodesOf(gateway), ...nodesOf(route)];
    const rule = present([route ? `any ${route}` : "any other route", gateway]).join(" on ");
    return {
      rule,
      paths: [],
      otherPaths: [],
      differences: differencesBetween(askedBefore(nodes), askedAfter(nodes), everything),
    };
  };
  const onGateways = ofGateways.map((gateway) =>
    isDeleted(gateway) ? asRemoved(changeOn(gateway)) : changeOn(gateway),
  );
  const onRoutes = ofRoutes.flatMap((route) => {
    const keyOf = ({ differences }: RuleChange): string => differences.map(contentOf).join();
    const all = [undefined, ...ofGateways.filter((one) => !isDeleted(one))].map((gateway) => changeOn(gateway, route));
    return [...groupBy(all, keyOf).values()].flatMap((same) => same.slice(0, 1));
  });
  return [...onGateways, ...onRoutes].filter(({ differences }) => differences.length > 0);
}

function policiesByTarget({ attachment, standIns, kuadrant }: Decisions): Map<NodeId, Policy[]> {
  const policies = kuadrant ? [...attachment.valid, ...standIns] : [];
  return groupBy(policies, ({ target }) => target);
}

/** The routes whose stored rules follow their policies. An old fault can keep them from that on both sides. */
function routesWhere({ views }: Decisions, mustBeSound: boolean): Set<string> {
  const paths = views.flatMap(({ plan }) => (plan.frozen ? [] : plan.paths)).filter(({ isWritten }) => isWritten);
  const faulty = paths.filter(
    ({ policies }) => mustBeSound && policies.some((one) => one.badExpressions[0] ?? one.blockedBy ?? one.badAuthRules),
  );
  const routes = new Set(paths.map(({ path }) => routeIdOf(path)));
  for (const { path } of faulty) routes.delete(routeIdOf(path));
  return routes;
}

function protectionAsker({ plans }: Decisions, byTarget: Map<NodeId, Policy[]>): (nodes: NodeId[]) => Protection {
  const tiersOn = tierChooser(plans);
  return (nodes) => {
    const chains = chainsOn({ nodes }, byTarget);
    const { tierFilters } = tiersOn({ nodes }, chains) ?? {};
    const ofAuth = { name: "unattached", tierFilters, tooLarge: undefined, ungrantedIn: () => [] };
    const ofLimits = { namespace: "", hasAuth: true, gatewayHasAuth: true, tooLarge: undefined };
    const auth = chains.filter(isAuth).map((chain) => translateAuth(merge(chain), ofAuth).asked.auth)[0];
    const limits = chains.flatMap((chain) =>
      isAuth(chain) ? [] : translateLimits(merge(chain), ofLimits).asked.limits,
    );
    const asked = completeWanted({ auth, limits }, auth);
    // The AuthPolicy that exports what a limit reads may be in other files too.
    return auth
      ? asked
      : {
          limits: asked.limits.map(({ unexported, presence, ...limit }) => ({
            ...limit,
            presence: presence.filter((test) => !requiresAuth([test])),
          })),
        };
  };
}
