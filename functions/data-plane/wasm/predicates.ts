// A route's matches, as the CEL that the wasm module evaluates.
import type { GrpcMatch, HttpMatch, ValueMatch } from "../../../shared/api/gateway-api.ts";
import { celString } from "../../../shared/cel/syntax.ts";
import { present } from "../../../shared/util/collections.ts";

const REGULAR = "RegularExpression";

export function httpPredicates({ method, path, headers, queryParams }: HttpMatch): string[] {
  const firstOfEachName = queryParams.filter((param) => queryParams.find(({ name }) => name === param.name) === param);
  return present([
    method === undefined ? undefined : `request.method == ${celString(method)}`,
    pathPredicate(path.type, path.value),
    ...headers.map(headerPredicate),
    ...firstOfEachName.map(queryPredicate),
  ]);
}

export function grpcPredicates({ method, headers }: GrpcMatch): string[] {
  return present([method && grpcMethodPredicate(method), ...headers.map(headerPredicate)]);
}

function grpcMethodPredicate({ type, service, method }: NonNullable<GrpcMatch["method"]>): string | undefined {
  if (!service && !method) return undefined;
  if (type === REGULAR || !service) return pathPredicate(REGULAR, `^/${service || "[^/]+"}/${method || ".*"}$`);
  return method ? pathPredicate("Exact", `/${service}/${method}`) : pathPredicate("PathPrefix", `/${service}/`);
}

function pathPredicate(type: string, value: string): string {
  if (type === "PathPrefix") return `request.url_path.startsWith(${celString(value)})`;
  if (type === REGULAR) return `request.url_path.matches(${celString(value)})`;
  return `request.url_path == ${celString(value)}`;
}

function headerPredicate({ type, name, value }: ValueMatch): string {
  const test = type === REGULAR ? `.matches(${celString(`^(?:${value})$`)})` : ` == ${celString(value)}`;
  return `request.headers.exists(h, h.lowerAscii() == ${celString(name.toLowerCase())} && request.headers[h]${test})`;
}

/** A pattern on the raw query, since the module has no function that parses one, and fails on a null. */
function queryPredicate({ type, name, value }: ValueMatch): string {
  const valuePattern = type === REGULAR ? `(?:${withoutAnchors(value)})` : anySpelling(value);
  return `request.query != null && request.query.matches(${celString(`(^|&)${anySpelling(name)}=${valuePattern}(&|$)`)})`;
}

/** Inside the whole query, a value's own ^ and $ would never match. */
function withoutAnchors(pattern: string): string {
  return pattern.replace(/\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[$^]/gs, (token) => (token.length === 1 ? "" : token));
}

/** Each character as itself or percent-encoded, so that a client cannot spell its way past a limit. */
function anySpelling(text: string): string {
  const patterns = [...text].map((character) => {
    const encoded = Buffer.from(character).toString("hex").replace(/../g, "%$&");
    const eitherCase = encoded.replace(/[a-f]/g, (digit) => `[${digit.toUpperCase()}${digit}]`);
    if (character === "&") return eitherCase;
    const literal = character === " " ? "[ +]" : character.replace(/[\\.+*?()|[\]{}^$]/, "\\$&");
    return `(?:${literal}|${eitherCase})`;
  });
  return patterns.join("");
}
