// What a working cluster would have, though the files leave it out.
import { CONTROLLERS } from "../../functions/data-plane/inspect.ts";
import { redisSecretOf } from "../../functions/limitador/inspect.ts";
import { gatewaySchema, parentGatewayName, routeSchema } from "../../shared/api/gateway-api.ts";
import { OPT_IN } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, refTo } from "../../shared/api/object.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy, unique } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Findings } from "../manifests/findings.ts";
import { asksForChecks } from "./pods.ts";

interface Assumption {
  object: KubeObject;
  /** The rest of a sentence that starts with the object's name. */
  saying: string;
}

/** Returns the given objects and the assumed ones. */
export function withAssumptions(given: KubeObject[], settings: Settings, findings: Findings): KubeObject[] {
  const objects = new Map(given.map((object) => [formatRef(object), object]));
  const kuadrant = (all: KubeObject[]): Assumption[] => kuadrantFor(all, settings.OPERATOR_NAMESPACE);
  for (const assume of [gateways, gatewayClasses, kuadrant, redisSecrets, optedInNamespaces]) {
    for (const { object, saying } of assume([...objects.values()])) {
      if (objects.has(formatRef(object))) continue;
      objects.set(formatRef(object), object);
      findings.assume(`${formatRef(object)} ${saying}`);
    }
  }
  if (given.some((object) => isRoute(object) && !object.status)) {
    findings.assume("every listener is programmed, every route is accepted, and Limitador's pods become ready");
  }
  return [...objects.values()];
}

function isRoute({ kind }: KubeObject): boolean {
  return kind.endsWith("Route");
}

function gateways(objects: KubeObject[]): Assumption[] {
  const parents = objects.filter(isRoute).flatMap((route) => {
    const { namespace } = route.metadata;
    const refs = routeSchema.safeParse(route).data?.spec.parentRefs ?? [];
    return refs.filter((ref) => parentGatewayName(ref, namespace)).map((ref) => ({ namespace, ...ref }));
  });
  return [...groupBy(parents, ({ namespace, name }) => `${namespace}/${name}`).values()].flatMap((refs) => {
    const listeners = [...groupBy(refs, (ref) => ref.sectionName ?? `http${ref.port ?? ""}`)].map(([name, [ref]]) => ({
      name,
      port: ref?.port ?? (/https/.test(name) ? 443 : 80),
      allowedRoutes: { namespaces: { from: "All" } },
    }));
    return refs.slice(0, 1).map(({ namespace, name }) => ({
      object: { ...refTo(kinds.Gateway, namespace, name), spec: { gatewayClassName: "istio", listeners } },
      saying: "exists, and takes every hostname",
    }));
  });
}

function gatewayClasses(objects: KubeObject[]): Assumption[] {
  const names = objects.flatMap((object) =>
    object.kind === kinds.Gateway.kind ? (gatewaySchema.safeParse(object).data?.spec.gatewayClassName ?? []) : [],
  );
  return unique(names).map((name) => {
    const [saying, controllerName] = /^(eg$|envoy)/.test(name)
      ? ["is an Envoy Gateway class", CONTROLLERS.envoyGateway]
      : ["is an Istio class", name === "openshift-default" ? CONTROLLERS.openShift : CONTROLLERS.istio];
    return { object: { ...refTo(kinds.GatewayClass, undefined, name), spec: { controllerName } }, saying };
  });
}

function kuadrantFor(objects: KubeObject[], namespace: string): Assumption[] {
  const has = (kind: string): boolean => objects.some((object) => object.kind.endsWith(kind));
  if (has(kinds.Kuadrant.kind) || !has(kinds.RateLimitPolicy.kind)) return [];
  return [{ object: { ...refTo(kinds.Kuadrant, namespace, "kuadrant"), spec: {} }, saying: "exists" }];
}

function redisSecrets(objects: KubeObject[]): Assumption[] {
  return objects.flatMap(({ kind, metadata, spec }) => {
    const server = { [kinds.Limitador.kind]: spec, [kinds.Kuadrant.kind]: fieldAt(spec, ["limitador"]) }[kind];
    const secret = redisSecretOf(server);
    if (!secret) return [];
    const object = { ...refTo(kinds.Secret, metadata.namespace, secret.name), data: { [secret.key]: "" } };
    return { object, saying: "holds the URL of Redis" };
  });
}

function optedInNamespaces(objects: KubeObject[]): Assumption[] {
  const annotations = { [OPT_IN]: "enabled" };
  return objects.filter(asksForChecks).map(({ metadata: { namespace: name = "" } }) => ({
    object: { ...kinds.Namespace, metadata: { name, annotations } },
    saying: `has the annotation ${OPT_IN}: enabled`,
  }));
}
