// Requests at the edges of a match, where two ways of matching are likeliest to disagree.
import { HTTP_METHODS, type ValueMatch } from "../../../shared/api/gateway-api.ts";
import { type HttpRequest, REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { RouteMatch, RouteTable } from "../../../shared/gateway-api/routing.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { exampleOf } from "../../../shared/regex/examples.ts";
import { indexBy, unique } from "../../../shared/util/collections.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import type { Action } from "../wasm/config.ts";
import { lowersHosts, pathServing, tablesOf } from "./gateway-model.ts";

const MOST_HEADERS = 8;

/** A request that the rule of a match serves. */
export type Sample<Match extends RouteMatch = RouteMatch> = { match: Match; example: HttpRequest };

/** One for each match on each hostname, unless other rules take all the requests that are tried. */
export function samplesOf<Match extends RouteMatch>(tables: RouteTable<Match>[]): Sample<Match>[] {
  const matches = tables.flatMap(({ virtualHosts }) => [...virtualHosts.values()].flat());
  return matches.flatMap((match) => {
    const example = requestsTried(match, "GET").find((one) => pathServing(tables, one) === match.path);
    return example ? { match, example } : [];
  });
}

/** More requests of a sample's rule, some of which a narrower match would miss. Each costs a pass over the routes. */
export function variationsOf(tables: RouteTable[], { match, example }: Sample): HttpRequest[] {
  const tried = requestsTried(match, example.method).filter(({ host }) => host === example.host);
  return [example, ...tried.filter((one) => pathServing(tables, one) === match.path)];
}

function requestsTried(match: RouteMatch, usualMethod: string): HttpRequest[] {
  const [plain, ...nearby] = examplesAround(match, []);
  if (!plain) return [];
  const methods = match.match.method ? [match.match.method] : unique([usualMethod, "POST", ...HTTP_METHODS]);
  const [method = usualMethod] = methods;
  return [
    ...methods.map((one) => ({ ...plain, method: one })),
    ...[...nearby, ...otherValues(match, plain)].map((one) => ({ ...one, method })),
  ];
}

/** Other values that the regular expression of a header or query parameter may take. */
function otherValues({ match }: RouteMatch, plain: HttpRequest): HttpRequest[] {
  const around = ({ type, value }: ValueMatch): string[] => {
    if (type !== REGULAR) return [];
    const text = exampleOf(value) ?? "";
    return [`${text}x`, `x${text}`, `${text}0`, text + text.slice(-1)];
  };
  return [
    ...match.headers.flatMap((header) =>
      around(header).map((text) => ({
        ...plain,
        headers: new Map(plain.headers).set(header.name.toLowerCase(), text),
      })),
    ),
    // Envoy reads only the first parameter of a name.
    ...match.queryParams.flatMap((param) =>
      around(param).map((text) => ({ ...plain, query: `${param.name}=${text}&${plain.query}` })),
    ),
  ];
}

/** For `diff`: the requests around every match, each with the rule that serves it. */
export function* servedExamples(plan: GatewayPlan, cache: Cache): Generator<{ example: HttpRequest; path: Path }> {
  const tables = tablesOf(plan, cache);
  const actions = new Map(plan.paths.map(({ path, actions }) => [path, actions]));
  const isLowered = lowersHosts(plan);
  // An example carries the headers that any limit on its virtual host reads, since the old sets may send it to any of them.
  const nearby = tables.flatMap(({ virtualHosts }) =>
    [...virtualHosts.values()].flatMap((matches) => {
      const headers = headersReadBy(matches.flatMap(({ path }) => actions.get(path) ?? []));
      return matches.map((match) => examplesAround(match, headers.slice(0, MOST_HEADERS)));
    }),
  );
  for (const plain of nearby) {
    // On another port, another route may serve the same request.
    const elsewhere = indexBy(tables, ({ port }) => port).values();
    const moved = [...elsewhere].flatMap(({ port, serverName }) =>
      plain.slice(0, 1).map((one) => ({ ...one, port, serverName: serverName && one.host })),
    );
    for (const example of [...plain, ...moved]) {
      const routed = isLowered ? { ...example, host: example.host.toLowerCase() } : example;
      const path = pathServing(tables, routed);
      if (path) yield { example, path };
    }
  }
}

function headersReadBy(actions: Action[]): string[] {
  const tests = actions.flatMap(({ conditionalData = [] }) =>
    conditionalData.flatMap(({ predicates = [] }) => predicates),
  );
  return unique(tests.flatMap((test) => /^'([\w-]+)' in request\.headers$/.exec(test)?.[1] ?? []));
}

/** The first meets the match plainly. The others may meet it, or another, or none. `headers` are for its limits to read. */
function examplesAround({ match, hostname, path: { listener } }: RouteMatch, headers: string[]): HttpRequest[] {
  const textOf = ({ type, value }: Omit<ValueMatch, "name">): string =>
    type === REGULAR ? (exampleOf(value) ?? "x") : value;
  const required = new Map(match.headers.map((header) => [header.name.toLowerCase(), textOf(header)]));
  const host = required.get("host") ?? hostname.replace(/^\*$/, "*.invalid").replace("*", "example");
  const params = match.queryParams.map((param) => `${param.name}=${textOf(param)}`);
  const path = (required.get(":path") ?? textOf(match.path)).replace(/^\/?/, "/");
  const own = [...required].filter(([name]) => name !== "host" && name !== ":path");
  const plain: HttpRequest = {
    method: match.method ?? "GET",
    port: listener.port,
    serverName: listener.protocol === "HTTPS" ? host : undefined,
    host,
    path,
    query: params.length > 0 ? params.join("&") : undefined,
    headers: new Map([...headers.map((name) => [name, "x"] as const), ...own]),
  };
  const [firstParam] = match.queryParams;
  const variations: Partial<HttpRequest>[] = [
    {},
    { path: `${path}x` },
    { path: `${path.replace(/\/$/, "")}/x` },
    ...(match.path.type === REGULAR ? [{ path: `/x${path}` }] : []),
    ...(firstParam ? queryVariations(firstParam.name, textOf(firstParam), params.slice(1)) : []),
    ...headers.map((name) => ({ headers: new Map([...plain.headers].filter(([other]) => other !== name)) })),
    { host: host.toUpperCase() },
  ];
  return variations.map((variation) => ({ ...plain, ...variation }));
}

function queryVariations(name: string, value: string, others: string[]): Partial<HttpRequest>[] {
  const encoded = Buffer.from(value).toString("hex").replace(/../g, "%$&");
  const starts = [[`${name}=x${value}`, `${name}=${value}`], [`${name}=${encoded}`]];
  return starts.map((start) => ({ query: [...start, ...others].join("&") }));
}
