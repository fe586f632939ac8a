import type { KubeObject } from "../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../shared/api/problem.ts";
import { servesHttp } from "../../../shared/gateway-api/admission.ts";
import { type Listener, listenerId, type Parent, type Route } from "../../../shared/gateway-api/graph.ts";
import { intersection } from "../../../shared/gateway-api/hostnames.ts";
import { Cache } from "../../../shared/kube/cache.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { unique } from "../../../shared/util/collections.ts";
import { didYouMean, nearest } from "../../../shared/util/spelling.ts";
import { providerOf } from "../providers/all.ts";
import { compileRules } from "../wasm/matches.ts";
import { oversizedRoute } from "./sizes.ts";

/** A preview accepts every route, so this names the reasons that a real gateway would not serve it. */
export function reviewRoute(route: Route, settings: Settings): Problem[] {
  const { object, parents } = route;
  const admitting = parents.filter(({ isAdmitted }) => isAdmitted);
  const [first] = parents;
  if (first && admitting.length === 0) {
    const text = `${listenerId(first.listener)} ${whyNotAdmitted(first.listener, object)}`;
    return [fieldWarning(object, ["spec", "parentRefs"], "NotAllowedByListeners", text)];
  }
  const routers = unique(admitting.flatMap(({ gateway }) => providerOf(gateway, settings)?.router ?? []));
  const tooLarge = routers.length > 0 && oversizedRoute(route, new Cache());
  if (tooLarge) return [tooLarge];
  const inRules = routers.flatMap((router) => compileRules(route, router).flatMap((rule) => rule.problems));
  return [...misspeltHostnames(route, admitting), ...inRules];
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
