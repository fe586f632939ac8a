// Requests at the edges of each match, where two configurations are likeliest to disagree. They find the usual
// differences, and prove nothing.
import { HTTP_METHODS, type HttpMatch, type ValueMatch } from "../../../shared/api/gateway-api.ts";
import { ANY_REQUEST, type HttpRequest, REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { RouteTable } from "../../../shared/gateway-api/routing.ts";
import { exampleOf } from "../../../shared/regex/examples.ts";
import { indexBy, present, unique } from "../../../shared/util/collections.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { comparisonsIn, requiredFields } from "../expressions/fields.ts";
import { isUnprotected, type Limit, type Predicate } from "../model/config.ts";
import { areSamePredicates, ofRoute, pathStartOf } from "../model/match.ts";
import type { CompiledMatch } from "../translate/matches.ts";
import type { GatewayView } from "./view.ts";

const MOST_HEADERS = 8;

type Arrival = Pick<RouteTable, "port" | "serverName">;

/** For each of the gateway's matches, and each stored rule that no match accounts for. `other` is what it is compared with. */
export function examplesOn(view: GatewayView, other?: GatewayView): HttpRequest[] {
  const matches = view.tables.flatMap((table) =>
    [...table.virtualHosts.values()].flat().map((match) => ({ table, match })),
  );
  const ofMatches = matches.map(({ table, match }) => {
    const around = requestsAround(match.match, match.hostname, table);
    const sample = around.find((request) => view.serve(request)?.match.path === match.path);
    // Each request costs a search of the routes. One is enough where both sides follow this very match.
    const isEnough = sample && present([view, other]).every((side) => follows(side, match, sample));
    return { sample, more: isEnough ? [] : around };
  });

  const keyOf = (hostname: string, match: Predicate[] = []): string =>
    JSON.stringify([hostname, ofRoute(match).map(({ cel }) => cel)]);
  const known = new Set(matches.map(({ match }) => keyOf(match.hostname, match.predicates)));
  const ofStored = view.plan.stored.config.rules.flatMap(({ name, hostnames, match, protection }) => {
    const unknown =
      !name || isUnprotected(protection) ? [] : hostnames.filter((hostname) => !known.has(keyOf(hostname, match)));
    const byPath = { ...ANY_REQUEST, path: { type: "Exact", value: pathStartOf(match) } };
    const requests = unknown.flatMap((hostname) =>
      portsOf(view).map((arrival) => plainRequest(byPath, hostname, arrival)),
    );
    return requests.map((request) =>
      withComparedValues(
        request,
        ofRoute(match).map(({ cel }) => cel),
      ),
    );
  });
  // The plainest requests go first, since the first that shows a difference is the one that is printed.
  return [...present(ofMatches.map(({ sample }) => sample)), ...ofMatches.flatMap(({ more }) => more), ...ofStored];
}

function follows(view: GatewayView, wanted: CompiledMatch, request: HttpRequest): boolean {
  const { match, rule } = view.serve(request) ?? {};
  const isSameMatch =
    match?.hostname === wanted.hostname && sameJson({ ...match.match, rank: [] }, { ...wanted.match, rank: [] });
  return (
    isSameMatch &&
    (!rule || isUnprotected(rule.protection) || areSamePredicates(ofRoute(rule.match), wanted.predicates ?? []))
  );
}

function portsOf({ tables }: GatewayView): Arrival[] {
  return [...indexBy(tables, ({ port }) => port).values()];
}

/** The same request on the gateway's other ports, where other routes may serve it, and with its host in capitals. */
export function otherArrivals(view: GatewayView, request: HttpRequest): HttpRequest[] {
  const moved = portsOf(view)
    .filter(({ port }) => port !== request.port)
    .map(({ port, serverName }) => ({ ...request, port, serverName: serverName && request.host }));
  return view.plan.stored.lowersHosts ? moved : [...moved, { ...request, host: request.host.toUpperCase() }];
}

function textOf({ type, value }: Omit<ValueMatch, "name">): string {
  return type === REGULAR ? (exampleOf(value) ?? "x") : value;
}

function plainRequest(match: HttpMatch, hostname: string, { port, serverName }: Arrival): HttpRequest {
  const required = new Map(match.headers.map((header) => [header.name.toLowerCase(), textOf(header)]));
  const host = required.get("host") ?? hostname.replace(/^\*$/, "*.invalid").replace("*", "example");
  const params = match.queryParams.map((param) => `${param.name}=${textOf(param)}`);
  return {
    method: match.method ?? "GET",
    port,
    serverName: serverName && host,
    host,
    path: (required.get(":path") ?? textOf(match.path)).replace(/^\/?/, "/"),
    query: params.length > 0 ? params.join("&") : undefined,
    headers: new Map([...required].filter(([name]) => name !== "host" && name !== ":path")),
  };
}

/** The first meets the match plainly. The others may meet it, or another, or none. */
function requestsAround(match: HttpMatch, hostname: string, arrival: Arrival): HttpRequest[] {
  const plain = plainRequest(match, hostname, arrival);
  const { path, query, headers } = plain;
  // Other values that a pattern may take.
  const near = (one: ValueMatch): string[] => {
    const text = textOf(one);
    return one.type === REGULAR ? [`${text}x`, `x${text}`, `${text}0`, text + text.slice(-1)] : [];
  };
  const percentEncoded = (text: string): string => Buffer.from(text).toString("hex").replace(/../g, "%$&");
  const variations: Partial<HttpRequest>[] = [
    ...(match.method ? [match.method] : unique(["GET", "POST", ...HTTP_METHODS])).map((method) => ({ method })),
    { path: `${path}x` },
    { path: `${path.replace(/\/$/, "")}/x` },
    ...(match.path.type === REGULAR ? [{ path: `/x${path}` }] : []),
    ...match.headers.flatMap((one) =>
      near(one).map((text) => ({ headers: new Map(headers).set(one.name.toLowerCase(), text) })),
    ),
    // Envoy reads only the first parameter of a name, and does not decode it.
    ...match.queryParams.flatMap((one) =>
      [...near(one), `x${textOf(one)}`, percentEncoded(textOf(one))].map((text) => ({
        query: `${one.name}=${text}&${query}`,
      })),
    ),
  ];
  return variations.map((variation) => ({ ...plain, ...variation }));
}

/** The request with the method, the path and the headers that these expressions compare with. */
export function withComparedValues(request: HttpRequest, expressions: string[]): HttpRequest {
  const headers = new Map(request.headers);
  const result = { ...request, headers };
  for (const { field, value } of expressions.flatMap(comparisonsIn)) {
    const [attribute, header] = field[0] === "request" ? field.slice(1) : [];
    if (attribute === "method") result.method = value;
    if (attribute === "url_path" || attribute === "path") result.path = value;
    if (attribute === "headers" && header) headers.set(header, value);
  }
  return result;
}

/** The request with all the headers that these limits need, and then without each of them. */
export function withNeededHeaders(request: HttpRequest, limits: Limit[]): [HttpRequest, ...HttpRequest[]] {
  const fields = requiredFields(unique(limits.flatMap(({ presence }) => presence)));
  const needed = fields.flatMap(
    ([root, attribute, name]) => (root === "request" && attribute === "headers" && name) || [],
  );
  const names = needed.filter((name) => !request.headers.has(name)).slice(0, MOST_HEADERS);
  const withHeaders = (some: string[]): HttpRequest => ({
    ...request,
    headers: new Map([...some.map((name) => [name, "x"] as const), ...request.headers]),
  });
  return [withHeaders(names), ...names.map((name) => withHeaders(names.filter((other) => other !== name)))];
}
