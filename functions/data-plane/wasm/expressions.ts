// Checks users' CEL against what the wasm module can evaluate.
import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { celEnvironment, syntaxProblem } from "../../../shared/cel/syntax.ts";

/** The module's own functions, and those of standard CEL and its string extension that the library lacks. */
const DECLARATIONS = [
  "requestBodyJSON(string): dyn",
  "responseBodyJSON(string): dyn",
  "matches(string, string): bool",
  "int(google.protobuf.Timestamp): int",
  "int(google.protobuf.Duration): int",
  "int(uint): int",
  "string(google.protobuf.Timestamp): string",
  "string(google.protobuf.Duration): string",
  "timestamp(google.protobuf.Timestamp): google.protobuf.Timestamp",
  "duration(google.protobuf.Duration): google.protobuf.Duration",
  "string.charAt(int): string",
  "string.replace(string, string): string",
  "string.replace(string, string, int): string",
  "string.reverse(): string",
  "string.format(list): string",
  "Strings.quote(string): string",
];

const environment = celEnvironment(["request", "source", "destination", "connection", "ratelimit"])
  .registerType("Strings", class Strings {})
  .registerVariable("strings", "Strings");
// Nothing is evaluated here, so the functions need no bodies.
for (const declaration of DECLARATIONS) environment.registerFunction(declaration, () => undefined);

let withAuth: Environment | undefined;

/** Functions that only the CEL library has. In the module they would fail, and let every request through. */
const UNKNOWN_TO_MODULE = new Set(["at", "base64", "bind", "hex", "json", "none", "of", "string"]);

function unknownMethod(node: ASTNode): string | undefined {
  return node.op === "rcall" && UNKNOWN_TO_MODULE.has(node.args[0]) ? `Unknown function: ${node.args[0]}` : undefined;
}

/** A reconcile checks without `auth`: only an AuthPolicy sets it, and a gateway that has one is frozen. */
export function predicateProblem(predicate: string, auth?: "with auth"): string | undefined {
  if (auth) withAuth ??= environment.clone().registerVariable("auth", "dyn");
  return syntaxProblem(predicate, unknownMethod) ?? ((auth && withAuth) || environment).check(predicate).error?.summary;
}

export function readsAuth(expression: string): boolean {
  const found = syntaxProblem(expression, (node) => (node.op === "id" && node.args === "auth" ? "auth" : undefined));
  return found?.startsWith("auth ") ?? false;
}
