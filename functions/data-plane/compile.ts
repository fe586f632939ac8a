// Runs the compiler's stages once, from top to bottom. The stages are pure, and this is the one place that memoises them:
// by object where an object is parsed, and by gateway after that. So an edit compiles only the gateways that it reaches.

import * as z from "zod";
import { kinds, ROUTE_KINDS } from "../../shared/api/kinds.ts";
import { type KuadrantSpec, kuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { ageKey, formatRef, isTerminating, type KubeObject, lastEditOf } from "../../shared/api/object.ts";
import { INVALID, type Parsed, parseObject } from "../../shared/api/parse.ts";
import type { ReconcileContext } from "../../shared/engine/reconciler.ts";
import { type Attachment, attachPolicies, namedTarget } from "../../shared/gateway-api/attachment.ts";
import { buildGraph, type Gateway, listenerId, nodeId } from "../../shared/gateway-api/graph.ts";
import type { Policy } from "../../shared/gateway-api/merging.ts";
import { activeKuadrant, authorinoOf, limitadorOf, missingDependency } from "../../shared/kuadrant/installation.ts";
import { isShadow } from "../../shared/kuadrant/mode.ts";
import type { Cache } from "../../shared/kube/cache.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../shared/util/collections.ts";
import { NONE_BLOCKED } from "./model/budget.ts";
import { isAuth, locatorOf, stemOf } from "./model/identity.ts";
import { type DecodedGateway, decodeGateway, type GatewayObjects, objectsOf } from "./output/gateway.ts";
import { storedItemsOf } from "./output/limits.ts";
import { providerOf } from "./output/providers/all.ts";
import { proxySettingsOf } from "./output/providers/envoy-proxy.ts";
import { servicesOf } from "./output/providers/services.ts";
import { type KnownPolicy, linkStored } from "./output/stored-gateway.ts";
import { newEncoder } from "./output/wasm/encode.ts";
import { readPolicy, serverOf } from "./policies/kinds.ts";
import { expandOidcPolicy } from "./policies/oidc/policy.ts";
import { expandPlanPolicy } from "./policies/plan/policy.ts";
import { readTelemetryPolicy } from "./policies/telemetry/policy.ts";
import { standInFor } from "./policies/unserved.ts";
import { whyFrozen } from "./retain/frozen.ts";
import { retain } from "./retain/gateway.ts";
import { routesOverFile } from "./retain/limits-file.ts";
import { SETTLE_MS } from "./rollout/auth-configs.ts";
import type { Compiled, CompiledGateway, Inputs } from "./rollout/compiled.ts";
import { whyUnwritable } from "./rollout/limits.ts";
import { outputsOf } from "./rollout/outputs.ts";
import type { Snapshot } from "./snapshot.ts";
import { type MeasuredPath, measureRoute, uncompilableRoutes } from "./translate/estimates.ts";
import { translateGateway } from "./translate/gateway.ts";
import { compileRules, routerOf } from "./translate/matches.ts";
import type { GatewayPlan } from "./translate/plan.ts";

const DEFAULT_SPEC: KuadrantSpec = {};

/** Without a Kuadrant no policy takes effect. `assumesKuadrant` shows what the policies mean all the same. */
export function compile(
  snapshot: Snapshot,
  settings: Settings,
  { cache, now }: ReconcileContext,
  assumesKuadrant = false,
): Compiled {
  const inputs = parseInputs(snapshot, settings, cache);
  const { graph, limitador, authorino, spec } = inputs;
  const isActive = assumesKuadrant || inputs.kuadrant !== undefined;

  const translate = gatewayTranslator(inputs, isActive, cache);
  const translated = graph.gateways.map(translate);
  const withoutNewLimits =
    limitador && !limitador.problem
      ? routesOverFile(
          translated.map(({ wanted }) => wanted),
          limitador.object,
          limitador.items,
        )
      : NONE_BLOCKED;

  const invalidRoutes = isActive ? [...graph.invalid.values()].filter(({ object }) => isRoute(object)) : [];
  const gateways = translated.map(({ wanted, objects }): CompiledGateway => {
    const form = wanted.provider?.chooseForm((one) => objects.wasm.get(one)?.stored, settings);
    const wasmObject = form && objects.wasm.get(form)?.stored;
    const constraints = {
      form,
      encode: cache.memo(newEncoder, wanted.gateway.object),
      frozenBecause: whyFrozen(wanted, snapshot, isActive, form?.whyTooOld(wasmObject, settings)),
      withoutNewLimits,
      invalidRoutes,
      keepsStoredAuth: keepsStoredAuth(snapshot),
      isSettling: wasmObject !== undefined && Math.abs(now.getTime() - lastEditOf(wasmObject)) < SETTLE_MS,
    };
    const target = cache.memoByFields(retain, wanted, constraints);
    const destination = { form, wasmObject, authNamespace: authorino?.metadata.namespace, spec, settings };
    return {
      wanted,
      constraints,
      target,
      objects,
      destination,
      outputs: cache.memoByFields(outputsOf, target, destination),
    };
  });
  return { ...inputs, gateways, withoutNewLimits };
}

/** The gateway is only the key under which the result is memoised. */
function readStored(_gateway: KubeObject, objects: Parameters<typeof decodeGateway>[0]): DecodedGateway {
  return decodeGateway(objects);
}

function isRoute(object: { kind: string }): boolean {
  return ROUTE_KINDS.some(({ kind }) => kind === object.kind);
}

function keepsStoredAuth({ installed }: Snapshot): boolean {
  return !installed.authorino || !installed.authPolicy;
}

/** Only the part of the spec that concerns gateways, so that a mistake elsewhere in it holds up no limits. */
const gatewaySettings = z
  .object({ spec: kuadrantSpec.pick({ mtls: true, observability: true }).default({}) })
  .transform(({ spec }) => spec);

function readKuadrant(kuadrant: KubeObject): Parsed<KuadrantSpec> {
  return parseObject(gatewaySettings, kuadrant);
}

function parseInputs(snapshot: Snapshot, settings: Settings, cache: Cache): Inputs {
  const graph = buildGraph(snapshot, cache);
  const missing = {
    authorino: missingDependency(snapshot.installed, ["authorino"]),
    limitador: missingDependency(snapshot.installed, ["limitador"]),
  };
  const attachment = attachPolicies(
    snapshot.policies,
    (object) => cache.memo(readPolicy, object),
    graph,
    (object) => missing[serverOf(object)],
  );
  const namesakes = indexBy(snapshot.planPolicies.length > 0 ? snapshot.policies : [], formatRef);
  const plans = sortBy(snapshot.planPolicies, ageKey)
    .filter((object) => !isTerminating(object))
    .map((object) =>
      cache.memo(expandPlanPolicy, object, namesakes.get(formatRef({ ...object, ...kinds.RateLimitPolicy }))),
    );
  const mayBeOwned = snapshot.oidcPolicies.length > 0 ? [...snapshot.policies.filter(isAuth), ...snapshot.routes] : [];
  const byNamespace = groupBy(mayBeOwned, ({ metadata }) => metadata.namespace);
  const logins = sortBy(snapshot.oidcPolicies, ageKey)
    .filter((object) => !isTerminating(object))
    .map((object) => expandOidcPolicy(object, byNamespace.get(object.metadata.namespace) ?? [], graph));
  const standIns = present([
    ...snapshot.unservedPolicies.map((object) => cache.memo(standInFor, object)),
    ...logins.map(({ standIn }) => standIn),
  ]);
  const telemetry = sortBy(snapshot.telemetryPolicies, ageKey).map((object) => cache.memo(readTelemetryPolicy, object));

  const kuadrant = activeKuadrant(snapshot.kuadrants, settings);
  const { value: spec = DEFAULT_SPEC, problem: specProblem } = kuadrant ? cache.memo(readKuadrant, kuadrant) : {};
  const object = kuadrant && limitadorOf(kuadrant, snapshot.limitadors);
  const limitador = object && { object, items: cache.memo(storedItemsOf, object), problem: whyUnwritable(object) };
  const authorino = kuadrant && authorinoOf(kuadrant, snapshot.authorinos);
  return {
    snapshot,
    settings,
    graph,
    attachment,
    logins,
    standIns,
    plans,
    telemetry,
    kuadrant,
    spec,
    specProblem,
    limitador,
    authorino,
  };
}

/** The function that it returns reads one gateway's stored objects, and translates the routes and policies that reach it. */
function gatewayTranslator(
  { snapshot, settings, graph, attachment, standIns, plans, telemetry, kuadrant, authorino }: Inputs,
  isActive: boolean,
  cache: Cache,
): (gateway: Gateway) => { wanted: GatewayPlan; objects: GatewayObjects } {
  const existing = indexBy(snapshot.gatewayObjects, formatRef);
  const allPaths = graph.routes.flatMap((route) => cache.memo(measureRoute, route));
  const pathsByGateway = groupBy(allPaths, ({ path }) => path.gateway);
  const known = isActive ? knownPolicies(attachment) : new Map<string, KnownPolicy>();
  const home = kuadrant?.metadata.namespace ?? settings.OPERATOR_NAMESPACE;
  const grants = snapshot.referenceGrants.filter(({ metadata }) => metadata.namespace === home);
  const authConfigs = groupBy(
    snapshot.authConfigs.filter(({ metadata }) => !authorino || metadata.namespace === home),
    ({ metadata }) => stemOf(metadata.name),
  );
  const invalidRoutes = [...graph.invalid.keys()].filter(isRoute).map(formatRef);

  return (gateway) => {
    const paths: MeasuredPath[] = pathsByGateway.get(gateway) ?? [];
    const objects = objectsOf(gateway, existing);
    const decoded = cache.memoByFields(readStored, gateway.object, {
      wasm: Array.from(objects.wasm.values(), ({ stored }) => stored),
      clusters: present(objects.clusters.map(({ stored }) => stored)),
    });
    const authNames = [...decoded.scopes, ...paths.flatMap(({ authNames }) => [authNames.usual, authNames.spare])];
    const stored = cache.memoByFields(linkStored, decoded, {
      policies: present(decoded.sources.map((locator) => known.get(locator))),
      authConfigs: unique(authNames.map(stemOf)).flatMap((stem) => authConfigs.get(stem) ?? []),
      routes: [...paths.map(({ routeId }) => routeId), ...invalidRoutes],
    });

    const provider = providerOf(gateway, settings);
    const uncompilable = uncompilableRoutes(gateway.object, paths, stored);
    const own = gateway.gatewayClass ? [nodeId(gateway.object), ...gateway.listeners.map(listenerId)] : [];
    const nodes = new Set(isActive ? [...own, ...paths.flatMap(({ path }) => path.nodes)] : []);
    const stranded = [...stored.policies.values()].filter(
      ({ object, target = "" }) =>
        isActive &&
        !isTerminating(object) &&
        !graph.nodes.has(target) &&
        !(isAuth(object) && keepsStoredAuth(snapshot)),
    );
    const reaches = (policy: KubeObject | undefined): boolean =>
      policy !== undefined &&
      (nodes.has(namedTarget(policy) ?? "") || stranded.some(({ object }) => object === policy));
    const wanted = cache.memoByFields(translateGateway, gateway, {
      provider,
      services: servicesOf(gateway.object, snapshot.gatewayServices),
      proxy: cache.memo(proxySettingsOf, gateway, snapshot.envoyProxies),
      paths,
      rules: paths.map(({ path: { route, ruleIndex }, routeId }) =>
        uncompilable.has(routeId) ? undefined : cache.memo(compileRules, route, routerOf(provider))[ruleIndex],
      ),
      uncompilable,
      policies: [
        ...[...nodes].flatMap((node) => attachment.byNode.get(node) ?? []),
        ...standIns.filter(({ target }) => nodes.has(target) && !keepsStoredAuth(snapshot)),
      ],
      stranded: present(stranded.map(({ object }) => cache.memo(readPolicy, object).value)),
      plans: plans.filter(({ limitPolicy }) => reaches(limitPolicy)),
      home,
      grants,
      telemetry: telemetry.filter((one) => one.gateway === nodeId(gateway.object) && !isTerminating(one.object)),
      stored,
      keepsStoredAuth: keepsStoredAuth(snapshot),
    });
    return { wanted, objects };
  };
}

/** By locator, every policy that is meant to be enforced. */
function knownPolicies({ accepted, rejected }: Attachment<Policy>): Map<string, KnownPolicy> {
  const others = Array.from(rejected, ([object, { reason, cause }]): KnownPolicy => {
    const isUnusable = reason === INVALID || reason === "MissingDependency";
    return { object, target: namedTarget(object), problem: isUnusable ? cause : undefined };
  });
  const enforced = [...accepted, ...others].filter(({ object }) => !isShadow(object));
  return indexBy(enforced, ({ object }) => locatorOf(object));
}
