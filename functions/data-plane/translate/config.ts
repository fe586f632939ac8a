// From what each path is given to the gateway's rules and limits.

import { routeTables } from "../../../shared/gateway-api/routing.ts";
import { type GatewayConfig, isUnprotected, NO_CONFIG, UNPROTECTED } from "../model/config.ts";
import { locatorOf } from "../model/identity.ts";
import { fallbackChooser } from "./fallbacks.ts";
import { layOut } from "./layout.ts";
import { planLimits } from "./limits.ts";
import { matchesOn, routerOf } from "./matches.ts";
import { type GatewayPlan, type PathPlan, protectionOf, proxyPortsOf } from "./plan.ts";

type Basis = Omit<GatewayPlan, "paths" | "config" | "limits">;

export function withPaths(basis: Basis, paths: PathPlan[]): GatewayPlan {
  const config = { ...rulesOf(basis, paths), labels: basis.telemetry.labels };
  // A limit with a bad expression is stored too, as Kuadrant does, unless the path keeps another in its place.
  const limits = paths
    .flatMap(({ policies }) => policies)
    .flatMap(({ asked, given, isLastGood, blockedBy }) =>
      isLastGood || blockedBy ? asked.limits.filter((limit) => given.limits.includes(limit)) : asked.limits,
    );
  return { ...basis, paths, config, limits: planLimits(limits) };
}

function rulesOf(basis: Basis, paths: PathPlan[]): Omit<GatewayConfig, "labels"> {
  const { gateway, provider, proxy, above, stranded, stored } = basis;
  const written = paths.filter(({ isWritten }) => isWritten);
  const protections = new Map(written.map((plan) => [plan.path, protectionOf(plan, "given")]));
  const hasPolicies =
    above.size > 0 ||
    stranded.length > 0 ||
    paths.some(({ authName }) => authName) ||
    ![...protections.values()].every(isUnprotected);
  if (!provider || !hasPolicies) return NO_CONFIG;
  const matches = written.flatMap(({ path, rule }) => matchesOn(path, rule));
  const router = routerOf(provider, proxy);
  return layOut({
    tables: routeTables(gateway, matches, router),
    matches,
    hostnames: paths.flatMap(({ path }) => path.hostnames),
    router,
    protectionOf: (path) => protections.get(path) ?? UNPROTECTED,
    fallbackOf: fallbackChooser(
      paths,
      above,
      stranded.flatMap((policy) => stored.rulesBySource.get(locatorOf(policy)) ?? []),
    ),
    proxyPorts: (port) => proxyPortsOf(basis, port),
  });
}
