// Evaluates expressions on a request as the wasm module would, for the commands that explain and compare.
import type { ASTNode, Environment, ParseResult } from "@marcbachmann/cel-js";
import { childrenOf, printNode } from "../../../shared/cel/tree.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { compileRegex, type Regex } from "../../../shared/regex/re2.ts";
import { isRecord, ownField } from "../../../shared/util/json.ts";
import { moduleEnvironment } from "./environment.ts";
import { withPlainWordEdges } from "./regex.ts";

/** Gives undefined for an expression that needs more than the request shows, or that fails on it. */
export type Evaluate = (expression: string) => unknown;

/** `proxyPort` is the port on which Envoy has taken the connection. */
export type Evaluator = (request: ClientRequest, proxyPort?: number) => Evaluate;

export type Evaluated = { expression: string; value: unknown };

/** A request, with what expressions can read of it besides its line and headers. Whatever is left out cannot be told. */
export interface ClientRequest extends HttpRequest {
  /** The client's IP address, without a port. */
  sourceAddress?: string;
  body?: string;
  /** What Authorino exports for it, or null if Authorino is not asked. */
  auth?: unknown;
  /** Envoy's name for the route that serves it. */
  routeName?: string;
}

/** `source.address` ends in the client's port, which differs for each connection. */
const SOME_CLIENT_PORT = 49152n;

/** The library's `matches` is JavaScript's, and its `substring` fails past the end. They cannot be replaced, so their calls are renamed. */
const RENAMED = ["matches", "substring"];

/** Remembers each expression that it has parsed, so one evaluator should serve many requests. */
export function createEvaluator(): Evaluator {
  let body: string | undefined;
  const environment = createEnvironment().registerFunction("requestBodyJSON(string): dyn", (pointer: string) =>
    valueAt(JSON.parse(body ?? ""), pointer),
  );
  const programs = new Map<string, ParseResult>();
  return (request, proxyPort = request.port) => {
    const variables = variablesOf(request, proxyPort);
    return (expression) => {
      body = request.body;
      try {
        const program = programs.get(expression) ?? environment.parse(asInModule(environment.parse(expression).ast));
        programs.set(expression, program);
        return program(variables);
      } catch {
        return undefined;
      }
    };
  };
}

function createEnvironment(): Environment {
  const regexes = new Map<string, Regex | undefined>();
  const matches = (text: string, pattern: string): boolean => {
    const plain = withPlainWordEdges(pattern);
    if (!regexes.has(plain)) regexes.set(plain, compileRegex(plain).value);
    const regex = regexes.get(plain);
    if (!regex) throw new Error("bad regular expression");
    return regex.test(text);
  };
  // Authorino's expressions are evaluated here too, and may have optionals.
  return moduleEnvironment(["request", "source", "destination", "metadata", "auth"], true)
    .registerFunction("string.matchesInModule(string): bool", matches)
    .registerFunction("string.substringInModule(int): string", (text: string, start: bigint) =>
      [...text].slice(Number(start)).join(""),
    )
    .registerFunction("string.substringInModule(int, int): string", (text: string, start: bigint, end: bigint) =>
      [...text].slice(Number(start), Number(end)).join(""),
    );
}

function asInModule(node: ASTNode): string {
  const texts = childrenOf(node).map(asInModule);
  // The library's `in` tells 80 from 80u, though its `==` does not. Neither does in the module.
  if (node.op === "in" && node.args[1].op === "list" && node.args[1].args.length > 0)
    return `${texts[1]}.exists(itemOfList, itemOfList == (${texts[0]}))`;
  if (node.op !== "rcall" || !RENAMED.includes(node.args[0])) return printNode(node, texts);
  return `(${texts[0]}).${node.args[0]}InModule(${texts.slice(1).join(", ")})`;
}

/** `pointer` is a JSON pointer, such as `/messages/0/role`. */
function valueAt(json: unknown, pointer: string): unknown {
  const steps = pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return asCel(steps.reduce((parent, step) => ownField(Object(parent), step), json) ?? null);
}

/** The library takes a bigint for an int, and a number for a double. */
function asCel(json: unknown): unknown {
  if (Array.isArray(json)) return json.map(asCel);
  if (isRecord(json)) return new Map(Object.entries(json).map(([key, value]) => [key, asCel(value)]));
  return typeof json === "number" && Number.isInteger(json) ? BigInt(json) : json;
}

function sourceOf(ip: string): object {
  const address = `${ip.includes(":") ? `[${ip}]` : ip}:${SOME_CLIENT_PORT}`;
  return { address, remote_address: ip, port: SOME_CLIENT_PORT };
}

function variablesOf(given: ClientRequest, port: number): object {
  const { method, serverName, host, path: url_path, query, headers, sourceAddress, body, auth, routeName } = given;
  const scheme = serverName === undefined ? "http" : "https";
  const path = query === undefined ? url_path : `${url_path}?${query}`;
  const pseudoHeaders = { ":method": method, ":scheme": scheme, ":authority": host, ":path": path };
  const [, service, grpcMethod] = headers.get("content-type")?.startsWith("application/grpc")
    ? url_path.split("/")
    : [];
  const request = {
    method,
    scheme,
    host,
    path,
    url_path,
    query: query ?? null,
    headers: new Map([...Object.entries(pseudoHeaders), ...headers]),
    referer: headers.get("referer") ?? null,
    useragent: headers.get("user-agent") ?? null,
    ...(body !== undefined && { size: BigInt(Buffer.byteLength(body)) }),
    ...(grpcMethod && { grpc: { service, method: grpcMethod } }),
  };
  const metadata = {
    filter_metadata: { sluice: { server_name: `${serverName ?? ""}.`, route: `${routeName ?? ""}.` } },
  };
  const known = {
    ...(sourceAddress && { source: sourceOf(sourceAddress) }),
    ...(auth !== undefined && { auth: asCel(auth) }),
  };
  return { request, destination: { port: BigInt(port) }, metadata, ...known };
}
