// The CEL by which the wasm module matches a request as Envoy has. None of it may fail, or the module answers 500.
import type { HttpMatch, ValueMatch } from "../../../../shared/api/gateway-api.ts";
import type { Parsed } from "../../../../shared/api/parse.ts";
import { celString } from "../../../../shared/cel/syntax.ts";
import { isWildcard } from "../../../../shared/gateway-api/hostnames.ts";
import { PRESENT, patternsOf, REGULAR } from "../../../../shared/gateway-api/matches.ts";
import { present } from "../../../../shared/util/collections.ts";
import type { FieldPath } from "../../../../shared/util/format.ts";
import { ROUTE_NAME, SERVER_NAME } from "../../expressions/attributes.ts";
import { inModuleSyntax, type PatternFault } from "../../expressions/regex.ts";
import type { Predicate } from "../../model/config.ts";

export const NEVER: Predicate = opaque("false");

export function opaque(cel: string): Predicate {
  return { type: "Opaque", cel };
}

export function listenerTest(cel: string): Predicate {
  return { type: "Listener", cel };
}

/** The fault's `field` is inside the match. */
export function predicatesOf(match: HttpMatch): Parsed<Predicate[], PatternFault & { field: FieldPath }> {
  const translated = new Map<string, string>();
  const faults = patternsOf(match).flatMap(({ pattern, field }) => {
    const { value, problem } = inModuleSyntax(pattern, field[0] === "path");
    translated.set(field.join(), `.matches(${celString(`^(?:${value})$`)})`);
    return problem ? { ...problem, field } : [];
  });
  const fault = faults.find(({ isServed }) => !isServed) ?? faults[0];
  if (fault) return { problem: fault };

  const { method, path, headers, queryParams } = match;
  const testOf = (value: string, ...field: FieldPath): string =>
    translated.get(field.join()) ?? ` == ${celString(value)}`;
  const predicates = present([
    method !== undefined && opaque(`request.method == ${celString(method)}`),
    path.type === REGULAR ? opaque(`request.url_path${testOf(path.value, "path")}`) : pathPredicate(path),
    ...headers.map((header, index) => opaque(headerPredicate(header, testOf(header.value, "headers", index)))),
    ...queryParams.map((param, index) => opaque(queryPredicate(param, testOf(param.value, "queryParams", index)))),
  ]);
  return { value: predicates };
}

export function pathPredicate({ type, value: path }: HttpMatch["path"]): Predicate {
  const isSame = `request.url_path == ${celString(path)}`;
  if (type !== "PathPrefix") return { type: "Exact", path, cel: isSame };
  if (path === "/") return { type, path, cel: "request.url_path.startsWith('/')" };
  return { type, path, cel: `(${isSame} || request.url_path.startsWith(${celString(`${path}/`)}))` };
}

export function envoyHeaderName(name: string): string {
  return name.toLowerCase().replace(/^host$/, ":authority");
}

/** The module joins the values of a repeated header by commas, as Envoy does. */
function headerPredicate({ type, name }: ValueMatch, test: string): string {
  const key = celString(envoyHeaderName(name));
  return type === PRESENT ? `${key} in request.headers` : `${key} in request.headers && request.headers[${key}]${test}`;
}

/** The module has no function that parses a query, so this cuts out the first value of the name. */
function queryPredicate({ type, name, value }: ValueMatch, test: string): string {
  if (/[&=]/.test(name)) return NEVER.cel;
  const bare = celString(`&${name}&`);
  const named = celString(`&${name}=`);
  const query = `('&' + request.query + '&').replace(${bare}, ${celString(`&${name}=&`)})`;
  const firstValue = (text: string): string => `${text}.split(${named}, 2)[1].split('&', 2)[0]`;
  // An empty value at the end stands in for a missing one, where an empty one cannot match.
  if (type === "Exact" && value) return `request.query != null && ${firstValue(`(${query} + ${named})`)}${test}`;
  const isPresent = `request.query != null && ${query}.contains(${named})`;
  return type === PRESENT ? isPresent : `${isPresent} && ${firstValue(query)}${test}`;
}

/** It names the ports to leave out. So if Envoy listens on a port that Sluice does not expect, requests are still counted. */
export function notOnPorts(ports: number[]): Predicate {
  return listenerTest(
    ports.length === 1 ? `destination.port != ${ports[0]}` : `!(destination.port in [${ports.join(", ")}])`,
  );
}

/** Whether `subject` is a name that one of these hostnames covers. `ending` follows each name. */
export function isAmong(subject: string, hostnames: string[], ending = ""): string {
  const exact = hostnames.filter((one) => !isWildcard(one)).map((one) => celString(one + ending));
  const tests = hostnames.filter(isWildcard).map((one) => `${subject}.endsWith(${celString(one.slice(1) + ending)})`);
  const isExact = exact.length > 1 ? `${subject} in [${exact.join(", ")}]` : exact[0] && `${subject}==${exact[0]}`;
  return present([isExact, ...tests]).join(" || ");
}

/** Whether Envoy has chosen a route with one of these names. It holds too where the request filter cannot tell. */
export function choseRoute(names: string[]): Predicate {
  return listenerTest(`${ROUTE_NAME} in [null, ${names.map((name) => celString(`${name}.`)).join(", ")}]`);
}

/** Envoy has no route for the request, or one that does not come from the Gateway API. */
export const HAS_NO_ROUTE: Predicate = listenerTest(`${ROUTE_NAME} == '.'`);

/** Whether the TLS handshake chose the listener with this hostname, and none of the `narrower` ones. */
export function choseListener(hostname: string, narrower: string[]): Predicate {
  const others = narrower.length > 0 ? ` && !(${isAmong(SERVER_NAME, narrower, ".")})` : "";
  return listenerTest(`${SERVER_NAME} != null && ${isAmong(SERVER_NAME, [hostname], ".")}${others}`);
}
