// A match of a route, as the gateway hands it to Envoy, and whether a request meets it.
import type { HttpMatch, ValueMatch } from "../api/gateway-api.ts";
import { compileRegex } from "../regex/re2.ts";
import type { FieldPath } from "../util/format.ts";

export const REGULAR = "RegularExpression";
/** The type of a header or query match that takes any value. Only a provider makes one. */
export const PRESENT = "Present";

/** A gRPC match has this form too. A prefix has no trailing slash, unless it is `/`. */
export interface RequestMatch extends HttpMatch {
  /** Orders the matches of a virtual host. The lower goes first, number by number. */
  rank: number[];
}

export const ANY_REQUEST: HttpMatch = { path: { type: "PathPrefix", value: "/" }, headers: [], queryParams: [] };

export function withoutTrailingSlash({ type, value }: HttpMatch["path"]): HttpMatch["path"] {
  return { type, value: type === "PathPrefix" && value !== "/" ? value.replace(/\/$/, "") : value };
}

/** Each regular expression of a match, with its field inside the match. */
export function patternsOf({ path, headers, queryParams }: HttpMatch): { pattern: string; field: FieldPath }[] {
  const values = [
    { ...path, field: ["path"] },
    ...headers.map((header, index) => ({ ...header, field: ["headers", index] })),
    ...queryParams.map((param, index) => ({ ...param, field: ["queryParams", index] })),
  ];
  return values.flatMap(({ type, value, field }) => (type === REGULAR ? { pattern: value, field } : []));
}

/** A request as Envoy sees it when it picks a route. */
export interface HttpRequest {
  method: string;
  /** The listener's port. */
  port: number;
  /** The name in the TLS handshake. Undefined without TLS. */
  serverName?: string;
  /** The `Host` header, with the port if the client sent one. */
  host: string;
  path: string;
  /** As it was sent. Undefined if there is no `?`. */
  query?: string;
  /** By lower-case name. The values of a repeated header are joined by commas. */
  headers: ReadonlyMap<string, string>;
}

export function hostnameOf({ host }: HttpRequest): string {
  return host.replace(/:\d*$/, "").toLowerCase();
}

export function meets(request: HttpRequest, match: HttpMatch): boolean {
  return unmetPart(request, match) === undefined;
}

/** The first part of a match that the request fails, such as `path` or `header x-user`. */
export function unmetPart(request: HttpRequest, { path, method, headers, queryParams }: HttpMatch): string | undefined {
  if (!takes(path, request.path)) return "path";
  if ((method ?? request.method) !== request.method) return "method";
  const header = headers.find((one) => !takes(one, headerValue(request, one.name.toLowerCase())));
  if (header) return `header ${header.name}`;
  const param = queryParams.find((one) => !takes(one, firstValue(request.query, one.name)));
  return param && `query parameter ${param.name}`;
}

function headerValue({ host, path, query, headers }: HttpRequest, name: string): string | undefined {
  if (name === ":path") return query === undefined ? path : `${path}?${query}`;
  return name === "host" ? host : headers.get(name);
}

function takes({ type, value }: Omit<ValueMatch, "name">, given: string | undefined): boolean {
  if (given === undefined) return false;
  if (type === "PathPrefix") return value === "/" || (given.startsWith(value) && (given[value.length] ?? "/") === "/");
  if (type !== REGULAR) return type === PRESENT || given === value;
  return compileRegex(value).value?.testExact(given) ?? false;
}

/** Envoy looks only at the first parameter of a name, and decodes neither names nor values. */
export function firstValue(query: string | undefined, name: string): string | undefined {
  const param = query?.split("&").find((one) => one.split("=")[0] === name);
  return param?.slice(name.length + 1);
}
