import type { KubeObject } from "../../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../../shared/api/problem.ts";
import { servesHttp } from "../../../../shared/gateway-api/admission.ts";
import { type Listener, listenerId, type Parent, type Route } from "../../../../shared/gateway-api/graph.ts";
import { intersection } from "../../../../shared/gateway-api/hostnames.ts";
import { pathsOf } from "../../../../shared/gateway-api/paths.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import { unique } from "../../../../shared/util/collections.ts";
import { didYouMean, nearest } from "../../../../shared/util/spelling.ts";
import { providerOf } from "../../output/providers/all.ts";
import { measureRoute } from "../../translate/estimates.ts";
import { compileRules, routerOf } from "../../translate/matches.ts";

/** A preview accepts every route, so this names the reasons that a real gateway would not serve it. */
export function reviewRoute(route: Route, settings: Settings): Problem[] {
  const { object, parents } = route;
  const admitting = parents.filter(({ isAdmitted }) => isAdmitted);
  const [first] = parents;
  if (first && admitting.length === 0) {
    const text = `${listenerId(first.listener)} ${whyNotAdmitted(first.listener, object)}`;
    return [fieldWarning(object, ["spec", "parentRefs"], "NotAllowedByListeners", text)];
  }
  const routers = unique(admitting.flatMap(({ gateway }) => providerOf(gateway, settings) ?? [])).map((provider) =>
    routerOf(provider),
  );
  const tooLarge = routers.length > 0 && measureRoute(route)[0]?.tooLarge;
  if (tooLarge) return [tooLarge];
  const inRules = routers.flatMap((router) => compileRules(route, router).flatMap((rule) => rule.problems));
  const misspelt = misspeltHostnames(route, admitting);
  return [...(misspelt.length > 0 ? misspelt : onNoListener(route)), ...takenRuleNames(route), ...inRules];
}

/** A parent of another kind, such as a Service of a mesh, is none of Sluice's concern. */
function onNoListener(route: Route): Problem[] {
  const { object, spec, parents } = route;
  const warn = (field: string, why: string): Problem[] => [
    fieldWarning(object, ["spec", field], "NoMatchingParent", `the route is on no listener: ${why}`),
  ];
  if (spec.parentRefs.length === 0) return warn("parentRefs", "it names no gateway");
  const admitting = parents.filter(({ isAdmitted, gateway }) => isAdmitted && gateway.gatewayClass);
  if (admitting.length === 0 || pathsOf(route).length > 0) return [];
  const listeners = admitting.map(
    ({ listener }) => `${listenerId(listener)} takes ${listener.hostname} on port ${listener.port}`,
  );
  return warn("hostnames", listeners.join(", "));
}

function takenRuleNames({ object, spec, ruleNames }: Route): Problem[] {
  return spec.rules.flatMap(({ name }, index) => {
    const usual = `rule-${index + 1}`;
    const text = `has no name, and another rule is named ${usual}. A policy for ${usual} covers only that other rule`;
    return name === undefined && ruleNames[index] !== usual
      ? fieldWarning(object, ["spec", "rules", index], "RuleNameTaken", text)
      : [];
  });
}

/** A route may have hostnames for gateways that are not known here, so only a near miss is a mistake. */
function misspeltHostnames({ object, spec }: Route, parents: Parent[]): Problem[] {
  const taken = unique(parents.map(({ listener }) => listener.hostname));
  return spec.hostnames.flatMap((hostname, index) => {
    if (taken.some((one) => intersection(one, hostname))) return [];
    const filled = taken.map((one) =>
      one.replace("*", () =>
        hostname
          .split(".")
          .slice(0, 1 - one.split(".").length)
          .join("."),
      ),
    );
    const meant = nearest(hostname, filled);
    const text = didYouMean(`no listener takes ${hostname}`, meant);
    return meant ? fieldWarning(object, ["spec", "hostnames", index], "NoMatchingListenerHostname", text) : [];
  });
}

function whyNotAdmitted(listener: Listener, route: KubeObject): string {
  if (!servesHttp(listener)) return `has the protocol ${listener.protocol}`;
  const isForeign = listener.owner.metadata.namespace !== route.metadata.namespace;
  if (isForeign && listener.allowedRoutes.namespaces.from === "Same") {
    return "admits only routes of its own namespace: set its allowedRoutes";
  }
  return "does not admit this route: see its allowedRoutes";
}
