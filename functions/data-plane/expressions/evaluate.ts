// Evaluates expressions on a request as the wasm module would, for the commands that explain and compare.
import type { ASTNode, Environment, ParseResult } from "@marcbachmann/cel-js";
import { celEnvironment } from "../../../shared/cel/syntax.ts";
import { childrenOf, printNode } from "../../../shared/cel/tree.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { compileRegex, type Regex } from "../../../shared/regex/re2.ts";

/** Gives undefined for an expression that needs more than the request shows, or that fails on it. */
export type Evaluate = (expression: string) => unknown;

/** The library's `matches` is JavaScript's, and cannot be replaced. So calls of it get this name. */
const MATCHES = "matchesRe2";

/** Remembers each expression that it has parsed, so one evaluator should serve many requests. `known` are further variables. */
export function createEvaluator(): (request: HttpRequest, proxyPort?: number, known?: object) => Evaluate {
  const environment = createEnvironment();
  const programs = new Map<string, ParseResult>();
  return (request, proxyPort = request.port, known = {}) => {
    const variables = { ...variablesOf(request, proxyPort), ...known };
    return (expression) => {
      try {
        const program = programs.get(expression) ?? environment.parse(withRe2(environment.parse(expression).ast));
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
    // RE2's word edges are ASCII ones without being told.
    const plain = pattern.replaceAll("(?-u:", "(?:");
    if (!regexes.has(plain)) regexes.set(plain, compileRegex(plain).value);
    const regex = regexes.get(plain);
    if (!regex) throw new Error("bad regular expression");
    return regex.test(text);
  };
  return celEnvironment(["request", "destination", "metadata", "auth"])
    .registerFunction(`string.${MATCHES}(string): bool`, matches)
    .registerFunction("string.replace(string, string): string", (text: string, from: string, to: string) =>
      text.split(from).join(to),
    );
}

function withRe2(node: ASTNode): string {
  const texts = childrenOf(node).map(withRe2);
  if (node.op !== "rcall" || node.args[0] !== "matches") return printNode(node, texts);
  return `(${texts[0]}).${MATCHES}(${texts.slice(1).join(", ")})`;
}

function variablesOf({ method, serverName, host, path: url_path, query, headers }: HttpRequest, port: number): object {
  const [scheme, path] = [
    serverName === undefined ? "http" : "https",
    query === undefined ? url_path : `${url_path}?${query}`,
  ];
  const pseudoHeaders = { ":method": method, ":scheme": scheme, ":authority": host, ":path": path };
  const [, service, grpcMethod] = headers.get("content-type")?.startsWith("application/grpc")
    ? url_path.split("/")
    : [];
  const request = {
    ...{ method, scheme, host, path, url_path, query: query ?? null },
    headers: new Map([...Object.entries(pseudoHeaders), ...headers]),
    ...{ referer: headers.get("referer") ?? null, useragent: headers.get("user-agent") ?? null },
    ...(grpcMethod && { grpc: { service, method: grpcMethod } }),
  };
  const metadata = { filter_metadata: { sluice: { server_name: `${serverName ?? ""}.` } } };
  return { request, destination: { port: BigInt(port) }, metadata };
}
