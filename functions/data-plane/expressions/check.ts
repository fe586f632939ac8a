// Checks users' CEL against what the wasm module can evaluate.

import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { HTTP_METHODS } from "../../../shared/api/gateway-api.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import { fieldProblem, type Problem } from "../../../shared/api/problem.ts";
import { childrenOf, dottedName, stringLiteral, typeOf, variableBoundBy } from "../../../shared/cel/tree.ts";
import { present, splitList } from "../../../shared/util/collections.ts";
import type { FieldPath } from "../../../shared/util/format.ts";
import { ownField } from "../../../shared/util/json.ts";
import { didYouMean, likeliest, nearest } from "../../../shared/util/spelling.ts";
import {
  GRPC,
  HEADERS,
  NULLABLE,
  REQUEST_BODY,
  RESPONSE_BODY,
  UNBOUND,
  USUAL_GUESSES,
  VARIABLES,
} from "./attributes.ts";
import { moduleEnvironment } from "./environment.ts";
import { moduleSyntaxProblem, pointerOf } from "./for-module.ts";
import { refusalByModule } from "./regex.ts";

export type Role = "predicate" | "counter" | "label";

/** What the library has and the module lacks. */
const UNKNOWN_FUNCTIONS = ["bool", "dyn", "type"];
const UNKNOWN_METHODS = ["at", "base64", "bind", "hex", "json", "none", "of", "string"];

const FUNCTION_NAMES = splitList(
  "all, charAt, contains, double, duration, endsWith, exists, exists_one, filter, has, indexOf, int, join, lastIndexOf, lowerAscii, map, matches, replace, size, split, startsWith, string, substring, timestamp, trim, uint, upperAscii, requestBodyJSON, responseBodyJSON",
);

const COUNTABLE = /^(string|u?int|double|bytes|dyn|google\.protobuf\.\w+)$/;

let environments: Record<"typed" | "untyped", Environment> | undefined;

function createEnvironments(): NonNullable<typeof environments> {
  const base = moduleEnvironment(["metadata", "auth"]).registerFunction(`${REQUEST_BODY}(string): dyn`, () => null);
  // The library refuses to evaluate these overloads on a dyn, so they are for checking only.
  for (const type of ["uint", "double"]) base.registerOperator(`int in list<${type}>`, () => false);
  const typed = base.clone();
  const untyped = base.clone();
  for (const [name, schema] of Object.entries(VARIABLES)) {
    typed.registerVariable(name, { schema });
    untyped.registerVariable(name, "dyn");
  }
  return { typed, untyped };
}

/** The checked tree, or why the module can never evaluate it. */
export function checkExpression(text: string, role: Role): Parsed<ASTNode, string> {
  const unparsable = moduleSyntaxProblem(text);
  if (unparsable) return { problem: unparsable };
  environments ??= createEnvironments();
  let parsed = environments.typed.parse(text);
  const unknown = firstProblem(parsed.ast, (visit) => unreadableBody(visit, role) ?? unknownName(visit));
  if (unknown) return { problem: unknown };
  let { error, type = "dyn" } = parsed.check();
  // The module does not mind what types the two branches of a ?: have.
  if (error?.code === "incompatible_ternary_branches") {
    parsed = environments.untyped.parse(text);
    ({ error, type = "dyn" } = parsed.check());
  }
  const misspelt = error && visitsOf(parsed.ast).map(meantName).find(Boolean);
  const problem =
    (error && didYouMean(error.summary, misspelt)) ??
    firstProblem(parsed.ast, unusableCall) ??
    resultProblem(type, role);
  return problem ? { problem } : { value: parsed.ast };
}

type Visit = { node: ASTNode; parent?: ASTNode; bound: string[] };

/** Every node, with the variables that macros have bound around it. */
function visitsOf(root: ASTNode): Visit[] {
  const visits: Visit[] = [{ node: root, bound: [] }];
  for (const { node, bound } of visits) {
    const inside = present([...bound, variableBoundBy(node)]);
    for (const [index, child] of childrenOf(node).entries()) {
      visits.push({ node: child, parent: node, bound: index === 0 ? bound : inside });
    }
  }
  return visits;
}

function firstProblem(root: ASTNode, problemOf: (visit: Visit) => string | undefined): string | undefined {
  return visitsOf(root).map(problemOf).find(Boolean);
}

/** Filters read the bodies, and they must know beforehand what to look for. */
function unreadableBody({ node, parent }: Visit, role: Role): string | undefined {
  const name = node.op === "call" ? node.args[0] : undefined;
  if (name !== REQUEST_BODY && name !== RESPONSE_BODY) return undefined;
  if (name === REQUEST_BODY && role === "label")
    return `${name} cannot be used: every request would have to wait for its body`;
  if (name === RESPONSE_BODY && role !== "label")
    return `${name} cannot be used: a request is checked before there is a response`;
  if (name === RESPONSE_BODY && parent) return `${name} must be the whole of a label`;
  return /^(\/|$)/.test(pointerOf(node, name) ?? "?")
    ? undefined
    : `${name} takes a JSON pointer in quotes, such as '/model'`;
}

function unknownName({ node, parent, bound }: Visit): string | undefined {
  const lacking = { call: UNKNOWN_FUNCTIONS, rcall: UNKNOWN_METHODS };
  if ((node.op === "call" || node.op === "rcall") && lacking[node.op].includes(node.args[0])) {
    return `Unknown function: ${node.args[0]}`;
  }
  if (node.op === "id" && UNBOUND.includes(node.args) && !bound.includes(node.args)) {
    return `the wasm module gives expressions no ${node.args} attributes`;
  }
  const fields = node.op === "id" && !bound.includes(node.args) && ownField<object>(VARIABLES, node.args);
  // The module fetches only the attributes that an expression spells out.
  if (!fields || (parent?.op === "." && Object.hasOwn(fields, parent.args[1]))) return undefined;
  const name = (parent?.op === "." && dottedName(parent)) || `${node.args} as a whole`;
  const known = Object.keys(fields).map((field) => `${node.args}.${field}`);
  const field = parent?.op === "." ? parent.args[1] : "";
  const meant =
    ownField(USUAL_GUESSES, `${node.args}.${field}`) ??
    likeliest(field, Object.keys(fields))?.replace(/^/, `${node.args}.`);
  return meant
    ? didYouMean(`the wasm module has no ${name}`, meant)
    : `the wasm module has no ${name}. It has ${known.join(", ")}`;
}

/** The variable, function or field that a misspelt one stands for. */
function meantName({ node, bound }: Visit): string | undefined {
  if (node.op === "id") return likeliest(node.args, [...Object.keys(VARIABLES), "auth", "metadata", ...bound]);
  if (node.op === "call" || node.op === "rcall") return nearest(node.args[0], FUNCTION_NAMES);
  return node.op === "." && dottedName(node.args[0]) === GRPC
    ? nearest(node.args[1], Object.keys(VARIABLES.request.grpc))
    : undefined;
}

function unusableCall({ node }: Visit): string | undefined {
  if (node.op === "rcall") {
    const [name, , [argument]] = node.args;
    if (name.startsWith("get") && argument) return `${name} takes no time zone in the wasm module`;
    const pattern = name === "matches" ? stringLiteral(argument) : undefined;
    const refusal = pattern && refusalByModule(pattern);
    return refusal ? `bad regular expression in matches(): ${refusal}` : undefined;
  }
  if (node.op !== "call") return undefined;
  const [name, [argument]] = node.args;
  const signature = `${name}(${typeOf(argument)})`;
  return ["string(bool)", "timestamp(int)"].includes(signature) ? `the wasm module has no ${signature}` : undefined;
}

function resultProblem(type: string, role: Role): string | undefined {
  if (role === "predicate")
    return ["bool", "dyn"].includes(type)
      ? undefined
      : didYouMean(`a predicate must give a bool, not ${type}`, "to compare it, with == or !=");
  return COUNTABLE.test(type) ? undefined : `a ${role} must give a string or a number, not ${type}`;
}

/** The variables that an expression reads, without those that its macros bind. */
export function variablesIn(root: ASTNode): string[] {
  return visitsOf(root).flatMap(({ node, bound }) => (node.op === "id" && !bound.includes(node.args) ? node.args : []));
}

export function readsAuth(root: ASTNode): boolean {
  return variablesIn(root).includes("auth");
}

export function badExpression(policy: KubeObject, field: FieldPath, text: string): Problem {
  return fieldProblem(policy, field, "InvalidCelExpression", text);
}

/** What can be evaluated, but is unlikely to do what its author meant. */
export function doubtsAbout(root: ASTNode, role: Role): string[] {
  const ofNodes = visitsOf(root).map(({ node }) => {
    const header = headerNamedBy(node);
    if (header && header !== header.toLowerCase())
      return didYouMean(`no header is named ${header}, since their names are in lower case`, header.toLowerCase());
    if (header === "host") return didYouMean("no header is named host", "request.host");
    const method = methodsComparedBy(node).find((one) => !HTTP_METHODS.includes(one) && nearest(one, HTTP_METHODS));
    if (method) return didYouMean(`no request has the method ${method}`, nearest(method, HTTP_METHODS));
    const tested = node.op === "call" && node.args[0] === "has" && node.args[1].map(dottedName)[0];
    return tested && NULLABLE.includes(tested) ? `has(${tested}) is always true: write ${tested} != null` : undefined;
  });
  const countsPorts = role === "counter" && dottedName(root) === "source.address";
  const ports =
    "source.address holds the client's port, so each connection gets its own counter: write source.remote_address";
  return present([...ofNodes, countsPorts && ports]);
}

/** `GET` for `request.method == 'GET'` and for `request.method in ['GET']`. */
function methodsComparedBy(node: ASTNode): string[] {
  const operands = ["==", "!=", "in"].includes(node.op) ? childrenOf(node) : [];
  if (!operands.some((operand) => dottedName(operand) === "request.method")) return [];
  return present(
    operands.flatMap((operand) => (operand.op === "list" ? childrenOf(operand) : operand)).map(stringLiteral),
  );
}

function headerNamedBy(node: ASTNode): string | undefined {
  if (node.op === "." && dottedName(node.args[0]) === HEADERS) return node.args[1];
  if (node.op === "[]" && dottedName(node.args[0]) === HEADERS) return stringLiteral(node.args[1]);
  return node.op === "in" && dottedName(node.args[1]) === HEADERS ? stringLiteral(node.args[0]) : undefined;
}
