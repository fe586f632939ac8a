// Sluice leaves a gateway's wasm object and limits as they are, where writing them could switch off what it does not serve.
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import { allRulesOf } from "../model/config.ts";
import { isAuth, isUnnamed, locatorOf } from "../model/identity.ts";
import type { Snapshot } from "../snapshot.ts";
import type { GatewayPlan } from "../translate/plan.ts";

export const FROZEN = "GatewayFrozen";

export function whyFrozen(
  wanted: GatewayPlan,
  snapshot: Snapshot,
  hasKuadrant: boolean,
  oldModule: string | undefined,
): string | undefined {
  const { gateway, stored } = wanted;
  return (
    gateway.problem?.message ??
    (stored.foreignContent && erasing(stored.foreignContent)) ??
    strandedAuth(wanted, snapshot, hasKuadrant) ??
    unknownController(wanted) ??
    (allRulesOf(wanted.config).length > 0 ? oldModule : undefined)
  );
}

export function frozenProblem(gateway: Gateway, reason: string): Problem {
  const message = `${formatRef(gateway.object)} is frozen: ${reason}`;
  return newProblem(gateway.object, FROZEN, message, { severity: "warning", cause: gateway.problem });
}

function erasing(content: string): string {
  return `its wasm configuration holds ${content}, which Sluice would erase`;
}

/** Without a Kuadrant or a class no policy has a path, but the gateway goes on serving. Its routes must not open for that. */
function strandedAuth({ gateway, stored }: GatewayPlan, snapshot: Snapshot, hasKuadrant: boolean): string | undefined {
  if (stored.authByName.size === 0 || (hasKuadrant && gateway.gatewayClass)) return undefined;
  const existing = new Set(snapshot.policies.filter(isAuth).map(locatorOf));
  const mayExist = (source: KubeObject): boolean =>
    isUnnamed(source) ? existing.size > 0 : existing.has(locatorOf(source));
  const isWanted = [...stored.authByName.values()].some(({ sources }) => sources.some(mayExist));
  if (snapshot.installed.authPolicy && !isWanted) return undefined;
  return `${hasKuadrant ? "its class does not exist" : "there is no Kuadrant"}, and its routes would lose their authentication`;
}

/** Its controller may well be Istio or Envoy Gateway under another name, and go on running what is stored. */
function unknownController({ gateway: { gatewayClass }, provider, stored }: GatewayPlan): string | undefined {
  if (provider || !gatewayClass || stored.policies.size === 0) return undefined;
  return `its controller ${gatewayClass.controllerName} is in neither ISTIO_GATEWAY_CONTROLLER_NAMES nor ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES`;
}

/** Sluice cannot read the predicates of typed actions, so it cannot keep their limits as last good ones. */
export function whyUnkeepable({ paths, stored, oversized }: GatewayPlan, invalidRoutes: Problem[]): string | undefined {
  if (stored.format !== "kuadrant") return undefined;
  const kept = paths.flatMap(({ policies }) => policies).find((plan) => plan.isLastGood && !isAuth(plan));
  const storedRoutes = new Set(stored.config.rules.flatMap(({ routes }) => routes));
  const invalid = invalidRoutes.find(({ object }) => storedRoutes.has(formatRef(object)));
  const cause = kept?.badExpressions[0] ?? kept?.blockedBy ?? [...oversized.values()][0] ?? invalid;
  return (
    cause &&
    erasing(`the last good limits for ${formatRef(cause.object)} (${cause.message}) in a newer Kuadrant's format`)
  );
}
