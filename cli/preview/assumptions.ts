// What a working cluster would have, though the files leave it out.

import { redisSecretOf } from "../../functions/limitador/inspect.ts";
import {
  type AllowedNamespaces,
  gatewaySchema,
  listenerSetSchema,
  type ParentRef,
  parentId,
  routeSchema,
} from "../../shared/api/gateway-api.ts";
import { OPT_IN } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, refTo } from "../../shared/api/object.ts";
import { NAME_LABEL, requirementsOf } from "../../shared/gateway-api/admission.ts";
import { CONTROLLERS } from "../../shared/kuadrant/providers.ts";
import { referenceOf } from "../../shared/listener-policies/inspect.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { groupBy, indexBy, present, unique } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Findings } from "../manifests/findings.ts";
import { asksForChecks } from "./pods.ts";
import { LISTENER_POLICY_KINDS } from "./policies.ts";

const SERVED_POLICIES = [
  kinds.RateLimitPolicy,
  kinds.AuthPolicy,
  kinds.OIDCPolicy,
  kinds.PlanPolicy,
  kinds.TelemetryPolicy,
];

interface Assumption {
  object: KubeObject;
  /** The rest of a sentence that starts with the object's name. */
  saying: string;
}

/** Returns the given objects and the assumed ones. `absent` has the printed references of those that are known not to exist. */
export function withAssumptions(
  given: KubeObject[],
  absent: Set<string>,
  settings: Settings,
  findings: Findings,
): KubeObject[] {
  const objects = indexBy(given, formatRef);
  const kuadrant = (all: KubeObject[]): Assumption[] =>
    [...absent].some((id) => id.startsWith(`${kinds.Kuadrant.kind} `))
      ? []
      : kuadrantFor(all, settings.OPERATOR_NAMESPACE);
  for (const assume of [gateways, gatewayClasses, kuadrant, redisSecrets, references, namespaces]) {
    for (const { object, saying } of assume([...objects.values()])) {
      if (objects.has(formatRef(object)) || absent.has(formatRef(object))) continue;
      objects.set(formatRef(object), object);
      findings.assume(`${formatRef(object)} ${saying}`);
    }
  }
  if (given.some((object) => isRoute(object) && !object.status)) {
    findings.assume("every listener is programmed, every route is accepted, and Limitador's pods become ready");
  }
  if (given.some(({ kind }) => kind === kinds.AuthPolicy.kind || kind === kinds.OIDCPolicy.kind)) {
    findings.assume("Authorino is installed, finds the Secrets that the rules name, and loads every AuthConfig");
  }
  for (const { policyKind, assumption } of LISTENER_POLICY_KINDS) {
    if (given.some(({ kind }) => kind === policyKind.kind)) findings.assume(assumption);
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
    return refs.filter((ref) => parentId(ref, namespace)?.startsWith("Gateway ")).map((ref) => ({ namespace, ...ref }));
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
    const isEnvoyGateway = /^(eg$|envoy)/.test(name);
    const istio = name === "openshift-default" ? CONTROLLERS.openShift : CONTROLLERS.istio;
    const controllerName = isEnvoyGateway ? CONTROLLERS.envoyGateway : istio;
    const saying = isEnvoyGateway ? "is an Envoy Gateway class" : "is an Istio class";
    return { object: { ...refTo(kinds.GatewayClass, undefined, name), spec: { controllerName } }, saying };
  });
}

function kuadrantFor(objects: KubeObject[], namespace: string): Assumption[] {
  const has = (kind: string): boolean => objects.some((object) => object.kind.endsWith(kind));
  if (has(kinds.Kuadrant.kind) || !SERVED_POLICIES.some(({ kind }) => has(kind))) return [];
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

/** The issuers that TLSPolicies name, and the Namespace whose uid is part of load-balanced DNS names. */
function references(objects: KubeObject[]): Assumption[] {
  return LISTENER_POLICY_KINDS.flatMap((listenerKind) => {
    const policies = objects.filter(({ kind }) => kind === listenerKind.policyKind.kind);
    return present(policies.map((policy) => referenceOf(listenerKind, policy))).map((ref) =>
      ref === listenerKind.fixedReference
        ? {
            object: { ...ref, metadata: { ...ref.metadata, uid: "unknown" } },
            saying: "has a made-up uid, so the names that hold its code will differ",
          }
        : { object: { ...ref }, saying: "exists" },
    );
  });
}

/** A Namespace that the files leave out is opted in to checks, and has the labels that the listeners of its routes select. */
function namespaces(objects: KubeObject[]): Assumption[] {
  const byId = indexBy(objects, (object): string | undefined => formatRef(object));
  return [...groupBy(objects, ({ metadata }) => metadata.namespace ?? "")].flatMap(([name, inside]) => {
    const wanted = inside.flatMap((object) => selectorsFor(object, byId)).flatMap(requirementsOf);
    const labels = new Map(
      wanted.flatMap(({ key, operator, values }) =>
        key !== NAME_LABEL && ["In", "Exists"].includes(operator) ? [[key, values[0] ?? ""] as const] : [],
      ),
    );
    const isOptedIn = inside.some(asksForChecks);
    const sayings = present([
      isOptedIn && `the annotation ${OPT_IN}: enabled`,
      ...[...labels].map(([key, value]) => `the label ${key}: ${value}`),
    ]);
    const metadata = {
      name,
      annotations: isOptedIn ? { [OPT_IN]: "enabled" } : undefined,
      labels: Object.fromEntries(labels),
    };
    return sayings.length > 0
      ? { object: { ...kinds.Namespace, metadata }, saying: `has ${sayings.join(" and ")}` }
      : [];
  });
}

/** What the parents of a route or of a ListenerSet ask of its namespace. */
function selectorsFor(object: KubeObject, byId: Map<string | undefined, KubeObject>): AllowedNamespaces[] {
  const parentOf = (ref: ParentRef): unknown => byId.get(parentId(ref, object.metadata.namespace));
  if (object.kind.endsWith(kinds.ListenerSet.kind)) {
    const ref = listenerSetSchema.safeParse(object).data?.spec.parentRef;
    return present([ref && gatewaySchema.safeParse(parentOf(ref)).data?.spec.allowedListeners.namespaces]);
  }
  const refs = (isRoute(object) && routeSchema.safeParse(object).data?.spec.parentRefs) || [];
  return refs.flatMap((ref) => {
    const listeners = gatewaySchema.or(listenerSetSchema).safeParse(parentOf(ref)).data?.spec.listeners ?? [];
    return listeners.flatMap(({ name, allowedRoutes }) =>
      name === (ref.sectionName ?? name) ? allowedRoutes.namespaces : [],
    );
  });
}
