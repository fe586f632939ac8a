// How Envoy Gateway 1.9 routes. It sorts all the matches of a listener together.
import type { GrpcMatch, HttpMatch, ValueMatch } from "../../../../shared/api/gateway-api.ts";
import { formatRef } from "../../../../shared/api/object.ts";
import { newProblem } from "../../../../shared/api/problem.ts";
import type { Gateway, Listener, Route } from "../../../../shared/gateway-api/graph.ts";
import {
  ANY_REQUEST,
  patternsOf,
  REGULAR,
  type RequestMatch,
  withoutTrailingSlash,
} from "../../../../shared/gateway-api/matches.ts";
import { byRank, type RouteMatch, type Router } from "../../../../shared/gateway-api/routing.ts";
import { compileRegex, TOO_MANY_INSTRUCTIONS } from "../../../../shared/regex/re2.ts";
import { groupBy, sortBy } from "../../../../shared/util/collections.ts";

const PATH_TYPES = ["Exact", REGULAR, "PathPrefix"];

/** The Gateway API's patterns for the two names. Their lengths count in the order of matches. */
const ANY_SERVICE = String.raw`(?i)\.?[a-z_][a-z_0-9]*(\.[a-z_][a-z_0-9]*)*`;
const ANY_METHOD = "[A-Za-z_][A-Za-z_0-9]*";

export const envoyGatewayRouter: Router = {
  mergesSlashes: true,

  rulesOf(route) {
    const byRule =
      route.kind === "HTTPRoute"
        ? route.spec.rules.map(({ matches }) => matches.map(ranked))
        : route.spec.rules.map(({ matches }) => matches.map(fromGrpc));
    return byRule.map((matches, index) => {
      const fault = matches
        .flatMap(patternsOf)
        .map(({ pattern }) => compileRegex(pattern).problem)
        .find((problem) => problem && problem !== TOO_MANY_INSTRUCTIONS);
      const message = `Envoy Gateway leaves out spec.rules[${index}] of ${formatRef(route.object)}: ${fault}`;
      const more = { field: ["spec", "rules", index], severity: "warning" as const };
      return {
        matches: matches.length > 0 ? matches : [ranked(ANY_REQUEST)],
        refusal: fault ? newProblem(route.object, "RuleNotServed", message, more) : undefined,
      };
    });
  },

  arrange: (byListener, gateway) => byListener.flatMap((own) => inRouteOrder(own, gateway).sort(byRank)),

  routeNamesOf: ({ route, ruleIndex }) => [`${route.kind.toLowerCase()}/${route.name}/rule/${ruleIndex}`],

  // An HTTPRouteFilter can add cookies to a rule's matches, which then rank before others with their path.
  unsureAmong(matches) {
    const extended = matches.filter(({ path: { route, ruleIndex } }) =>
      route.spec.rules[ruleIndex]?.filters.some(({ type }) => type === "ExtensionRef"),
    );
    const paths = new Set(extended.map(({ match }) => match.path.value));
    return matches.filter(({ match }) => paths.has(match.path.value));
  },
};

/** For an EnvoyProxy with `preserveRouteOrder`. */
export const unsortedEnvoyGatewayRouter: Router = {
  ...envoyGatewayRouter,
  arrange: (byListener, gateway) => byListener.flatMap((own) => inRouteOrder(own, gateway)),
};

function inRouteOrder<Match extends RouteMatch>([listener, matches]: [Listener, Match[]], gateway: Gateway): Match[] {
  // A hostname belongs to the first listener of the port that spells it the same. A wildcard takes no narrower one away.
  const onPort = gateway.listeners.filter(({ port }) => port === listener.port);
  const isOwn = (hostname: string): boolean =>
    (onPort.find((other) => other.hostname === hostname) ?? listener) === listener;
  const served = isOwn(listener.hostname) ? matches.filter(({ hostname }) => isOwn(hostname)) : [];
  const byRoute = groupBy(served, ({ path }) => path.route);
  return sortBy(byRoute, ([route]) => routeOrder(route)).flatMap(([, own]) => own);
}

function routeOrder({ kind, object: { metadata } }: Route): string {
  return [kind !== "HTTPRoute", metadata.creationTimestamp, metadata.namespace, metadata.name].join(" ");
}

/** A method counts as one more exact header. */
function ranked(given: HttpMatch): RequestMatch {
  const { path, method, headers, queryParams } = given;
  const counts = (matches: ValueMatch[], more: number): number[] => [
    -matches.length - more,
    -matches.filter(({ type }) => type === "Exact").length - more,
  ];
  const length = path.type === "PathPrefix" && path.value === "/" ? 0 : Buffer.byteLength(path.value);
  const rank = [PATH_TYPES.indexOf(path.type), -length, ...counts(headers, method ? 1 : 0), ...counts(queryParams, 0)];
  return { ...given, path: withoutTrailingSlash(path), rank };
}

function fromGrpc({ method: wanted, headers }: GrpcMatch): RequestMatch {
  const { type, service, method } = wanted ?? {};
  const withPath = (pathType: string, value: string): RequestMatch =>
    ranked({ ...ANY_REQUEST, path: { type: pathType, value }, headers });
  if (!service && !method) return withPath("PathPrefix", "/");
  if (type === REGULAR) return withPath(REGULAR, `/${service ?? ANY_SERVICE}/${method ?? ANY_METHOD}`);
  if (service) return method ? withPath("Exact", `/${service}/${method}`) : withPath("PathPrefix", `/${service}`);
  // A method alone is matched as a header, and ranks as one.
  return ranked({ ...ANY_REQUEST, headers: [...headers, { type: REGULAR, name: ":path", value: `.*/${method}` }] });
}
