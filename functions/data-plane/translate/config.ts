// From what each path is given to the gateway's rules and limits.
import { routeTables } from "../../../shared/gateway-api/routing.ts";
import { type GatewayConfig, isUnprotected, type RuleConfig, UNPROTECTED } from "../model/config.ts";
import { inAnyCase } from "./any-case.ts";
import { layOut } from "./layout.ts";
import { planLimits } from "./limits.ts";
import { matchesOn, routerOf } from "./matches.ts";
import { type GatewayPlan, type PathPlan, protectionOf, proxyPortsOf } from "./plan.ts";

type Basis = Omit<GatewayPlan, "paths" | "config" | "limits">;

export function withPaths(basis: Basis, paths: PathPlan[], lowersHosts: boolean): GatewayPlan {
  const config: GatewayConfig = {
    rules: rulesOf(basis, paths, lowersHosts),
    labels: basis.telemetry.labels,
    lowersHosts,
  };
  // A limit with a bad expression is stored too, as Kuadrant does, unless the path keeps others in its place.
  const plans = paths
    .flatMap(({ policies }) => policies)
    .filter(({ isLastGood, blockedBy }) => !isLastGood && !blockedBy);
  return { ...basis, paths, config, limits: planLimits(plans.flatMap(({ asked }) => asked.limits)) };
}

function rulesOf(basis: Basis, paths: PathPlan[], lowersHosts: boolean): RuleConfig[] {
  const written = paths.filter(({ isWritten }) => isWritten);
  const protections = new Map(written.map((plan) => [plan.path, protectionOf(plan, "given")]));
  if ([...protections.values()].every(isUnprotected)) return [];
  const matches = written.flatMap(({ path, rule }) => matchesOn(path, rule));
  const rules = layOut({
    tables: routeTables(basis.gateway, matches, routerOf(basis.provider)),
    matches,
    protectionOf: (path) => protections.get(path) ?? UNPROTECTED,
    proxyPorts: (port) => proxyPortsOf(basis, port),
    lowersHosts,
  });
  return lowersHosts ? rules : inAnyCase(rules);
}
