// How Istio 1.29 and 1.30 route. It makes one VirtualService for each listener and hostname as the routes spell it,
// and sorts the matches only within each. Where several of those meet in one virtual host, it puts one after the other.
import type { GrpcMatch, HttpMatch, ValueMatch } from "../../../../shared/api/gateway-api.ts";
import { formatRef, type KubeObject } from "../../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../../shared/api/problem.ts";
import type { Gateway, Listener, Route } from "../../../../shared/gateway-api/graph.ts";
import { covers, intersection } from "../../../../shared/gateway-api/hostnames.ts";
import {
  ANY_REQUEST,
  PRESENT,
  REGULAR,
  type RequestMatch,
  withoutTrailingSlash,
} from "../../../../shared/gateway-api/matches.ts";
import { routeHostnames } from "../../../../shared/gateway-api/paths.ts";
import { byRank, type RouteMatch, type Router } from "../../../../shared/gateway-api/routing.ts";
import { groupBy, present, sortBy, unique } from "../../../../shared/util/collections.ts";
import { type FieldPath, formatField } from "../../../../shared/util/format.ts";

const PATH_TYPES = ["Exact", "PathPrefix", REGULAR];
/** These rank behind every path. */
const NO_PATH = PATH_TYPES.length;
const NO_MATCH = NO_PATH + 1;

const BACKEND_FILTERS = ["RequestHeaderModifier", "ResponseHeaderModifier"];
const RULE_FILTERS = {
  GRPCRoute: [...BACKEND_FILTERS, "RequestMirror"],
  HTTPRoute: [...BACKEND_FILTERS, "RequestMirror", "RequestRedirect", "URLRewrite", "CORS"],
};

export const istioRouter: Router = {
  mergesSlashes: false,

  rulesOf(route) {
    const refusal = refusalOf(route);
    const byRule =
      route.kind === "HTTPRoute"
        ? route.spec.rules.map(({ matches }) => matches.map((match) => ranked(match)))
        : route.spec.rules.map(({ matches }) => matches.map(fromGrpc));
    return byRule.map((matches) => ({
      matches: matches.length > 0 ? matches : [ranked(ANY_REQUEST, NO_MATCH)],
      refusal,
    }));
  },

  arrange(byListener, gateway) {
    const services = sortBy(byListener, ([{ owner }]) => ageOf(owner)).flatMap(([listener, matches]) =>
      virtualServices(matches, listener, gateway),
    );
    // Istio ends each VirtualService at its first catch-all, and moves those to the end of the virtual host.
    // What it drops goes behind them here, where no request gets to.
    const parts = services.map((matches) => {
      const found = matches.findIndex(isCatchAll);
      const end = found < 0 ? matches.length : found;
      return [matches.slice(0, end), matches.slice(end, end + 1), matches.slice(end + 1)];
    });
    return unique([0, 1, 2].flatMap((index) => parts.flatMap((part) => part[index] ?? [])));
  },

  // Older versions ignore a rule's name.
  routeNamesOf: ({ route: { object, spec }, ruleIndex }) =>
    present([spec.rules[ruleIndex]?.name, `${object.metadata.namespace}.${object.metadata.name}.${ruleIndex}`]),

  // Where HTTPRoutes and GRPCRoutes share a hostname, Istio before 1.30 serves only one kind. Sluice does not know the version.
  unsureAmong: (matches) => (unique(matches.map(({ path }) => path.route.kind)).length > 1 ? matches : []),
};

function ranked(given: HttpMatch, pathRank = PATH_TYPES.indexOf(given.path.type)): RequestMatch {
  const path = withoutTrailingSlash(given.path);
  const headers = given.headers.map(starAsPresent);
  const queryParams = given.queryParams.map(starAsPresent);
  const rank = [pathRank, -Buffer.byteLength(path.value), given.method ? 0 : 1, -headers.length, -queryParams.length];
  return { ...given, path, headers, queryParams, rank };
}

function starAsPresent(match: ValueMatch): ValueMatch {
  return match.type === REGULAR && match.value === "*" ? { ...match, type: PRESENT } : match;
}

function fromGrpc({ method: wanted, headers }: GrpcMatch): RequestMatch {
  const { type, service, method } = wanted ?? {};
  if (!service && !method) return ranked({ ...ANY_REQUEST, headers }, NO_PATH);
  const path =
    type === REGULAR || !service
      ? { type: REGULAR, value: `/${service ?? "[^/]+"}/${method ?? ".+"}` }
      : { type: method ? "Exact" : "PathPrefix", value: `/${service}/${method ?? ""}` };
  return ranked({ ...ANY_REQUEST, path, headers });
}

/** Istio reports such a route as accepted, and serves none of its rules. */
function refusalOf({ object, kind, spec }: Route): Problem | undefined {
  const refuse = (field: FieldPath, text: string): Problem => {
    const message = `Istio serves no rule of ${formatRef(object)}: ${formatField(field)} ${text}`;
    return newProblem(object, "RouteNotServed", message, { field, severity: "warning" });
  };
  const unknownAmong = (filters: { type: string }[], known: string[], field: FieldPath): Problem[] =>
    filters.flatMap(({ type }, index) =>
      known.includes(type) ? [] : refuse([...field, "filters", index], `is of the type ${type}, which Istio lacks`),
    );
  return spec.rules.flatMap(({ filters, backendRefs }, ruleIndex) => [
    ...unknownAmong(filters, RULE_FILTERS[kind], ["spec", "rules", ruleIndex]),
    ...backendRefs.flatMap((backend, index) => {
      const field = ["spec", "rules", ruleIndex, "backendRefs", index];
      if (backend.weight === 0) return [];
      const isHostname = backend.kind === "Service" && backend.name.includes(".");
      if (isHostname) return refuse([...field, "name"], "is a hostname, and not the name of a Service");
      return unknownAmong(backend.filters, BACKEND_FILTERS, field);
    }),
  ])[0];
}

/** The sorted matches of each of a listener's VirtualServices. */
function virtualServices<Match extends RouteMatch>(matches: Match[], listener: Listener, gateway: Gateway): Match[][] {
  // A hostname is left to a more specific listener, but only to one of the same Gateway or ListenerSet.
  const rivals = gateway.listeners.filter(
    ({ owner, port, protocol, hostname }) =>
      owner === listener.owner &&
      port === listener.port &&
      protocol === listener.protocol &&
      hostname !== listener.hostname &&
      covers(listener.hostname, hostname),
  );
  const byRoute = groupBy(matches, ({ path }) => path.route);
  const parts = sortBy(byRoute, ([{ object }]) => ageOf(object)).flatMap(([route, own]) =>
    routeHostnames(route).flatMap((spelt) => {
      const hostname = intersection(listener.hostname, spelt);
      if (!hostname || rivals.some((rival) => covers(rival.hostname, spelt))) return [];
      return { route, spelt, matches: own.filter((match) => match.hostname === hostname) };
    }),
  );
  // A VirtualService has the age and the namespace of its oldest route. Those in the gateway's namespace go first.
  const merged = groupBy(parts, ({ spelt }) => spelt).values();
  const inOrder = sortBy(merged, ([oldest]) => {
    const { creationTimestamp, namespace } = oldest?.route.object.metadata ?? {};
    const isForeign = namespace !== gateway.object.metadata.namespace;
    return [isForeign, creationTimestamp, oldest?.spelt, namespace].join(" ");
  });
  return inOrder.map((service) => service.flatMap((part) => part.matches).sort(byRank));
}

/** Istio compares names with a `~` behind them. So of two routes from the same second, `ab` goes before `a`. */
function ageOf({ metadata }: KubeObject): string {
  return `${metadata.creationTimestamp ?? ""} ${metadata.namespace} ${metadata.name}~`;
}

function isCatchAll({ match: { path, method, headers, queryParams } }: RouteMatch): boolean {
  const takesAnyPath = path.value === { PathPrefix: "/", [REGULAR]: ".*" }[path.type];
  return takesAnyPath && !method && headers.length === 0 && queryParams.length === 0;
}
