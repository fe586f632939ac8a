// Requests at the edges of a match, where two ways of matching are likeliest to disagree.
import type { ValueMatch } from "../../../shared/api/gateway-api.ts";
import { type HttpRequest, REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { RouteMatch, RouteTable } from "../../../shared/gateway-api/routing.ts";
import { exampleOf } from "../../../shared/regex/examples.ts";
import { pathServing } from "./gateway-model.ts";

/** Tried on a match without a method, whose GET requests another rule may take. */
const OTHER_METHODS = ["POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/** For each match, one request that its own rule serves, if such a request can be found. */
export function examplesServedBy(tables: RouteTable[]): { example: HttpRequest; path: Path }[] {
  const matches = tables.flatMap(({ virtualHosts }) => [...virtualHosts.values()].flat());
  return matches.flatMap((match) => {
    const nearby = examplesAround(match, []);
    const byMethod = OTHER_METHODS.flatMap((method) => nearby.slice(0, 1).map((plain) => ({ ...plain, method })));
    const tried = [...nearby.slice(0, 1), ...byMethod, ...nearby.slice(1)];
    const example = tried.find((one) => pathServing(tables, one) === match.path);
    return example ? { example, path: match.path } : [];
  });
}

/** The first meets the match plainly. The others may meet it, or another, or none. `headers` are for its limits to read. */
export function examplesAround({ match, hostname, path: { listener } }: RouteMatch, headers: string[]): HttpRequest[] {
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
