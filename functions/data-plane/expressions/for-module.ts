// A user's expression as the wasm module gets it, and what the layout of the calls must know about it.
import type { ASTNode } from "@marcbachmann/cel-js";
import { beyondTheGrammar } from "../../../shared/cel/grammar.ts";
import { celEnvironment, syntaxProblem, treeOf } from "../../../shared/cel/syntax.ts";
import { childrenOf, dottedName, printNode, stringLiteral, variableBoundBy } from "../../../shared/cel/tree.ts";
import { present } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { FROM_FILTER, REQUEST_BODY, RESPONSE_BODY } from "./attributes.ts";
import { calls, fieldsIn } from "./fields.ts";

export interface ModuleExpression {
  cel: string;
  readsAuth: boolean;
  /** The JSON pointers into the request's body that it reads. */
  pointers: string[];
  /** Whether it can fail though its presence tests hold. */
  mayFail: boolean;
  /** Whether it can spoil every expression that it is joined with, since the module fetches all their attributes first. */
  isContagious: boolean;
}

export function forModule(text: string): ModuleExpression {
  const tree = treeOf(text);
  // Only Kuadrant can have stored this, so the module parses it.
  if (!tree) return { cel: `${text}\n`, readsAuth: true, pointers: [], mayFail: true, isContagious: true };
  const roots = fieldsIn(tree).map(([root]) => root);
  return {
    cel: printForModule(tree),
    readsAuth: roots.includes("auth"),
    pointers: pointersIn(tree),
    mayFail: isUntyped(tree) || mayFail(tree),
    isContagious: roots.includes("metadata") || roots.includes("response") || calls(tree, RESPONSE_BODY),
  };
}

/** The name under which the request filter passes on the value at this pointer. */
export function bodyKeyOf(pointer: string): string {
  return `body_${sha256(pointer).slice(0, 12)}`;
}

/** `/model` for `requestBodyJSON('/model')`, if that is the function. */
export function pointerOf(node: ASTNode | undefined, functionName: string): string | undefined {
  return node?.op === "call" && node.args[0] === functionName ? stringLiteral(node.args[1][0]) : undefined;
}

function pointersIn(node: ASTNode): string[] {
  return present([pointerOf(node, REQUEST_BODY), ...childrenOf(node).flatMap(pointersIn)]);
}

/** The module's own `source.remote_address` ends at the first colon, even in an IPv6 address. */
const CLIENT_ADDRESS = "source.address.substring(0, source.address.lastIndexOf(':')).replace('[', '').replace(']', '')";

function printForModule(node: ASTNode): string {
  if (dottedName(node) === "source.remote_address") return CLIENT_ADDRESS;
  // `[x][0]` is `x`, but the module does not take it for an attribute. Newer ones would wait for `auth.x` to be set.
  if (node.op === "." && dottedName(node.args[0]) === "auth") return `[auth][0].${node.args[1]}`;
  const pointer = pointerOf(node, REQUEST_BODY);
  if (pointer !== undefined) return `[${FROM_FILTER}.${bodyKeyOf(pointer)}][0]`;
  return printNode(node, childrenOf(node).map(printForModule));
}

/** The module refuses its whole configuration for one expression that is 96 deep, and Sluice's own code takes the rest. */
const DEEPEST_NESTING = 64;
const shallow = { parser: celEnvironment([], false, DEEPEST_NESTING), beyondTheGrammar };

export function moduleSyntaxProblem(text: string): string | undefined {
  return syntaxProblem(text, shallow) ?? syntaxProblem(forModule(text).cel, shallow);
}

/** Whether only the request can tell its type. */
function isUntyped(node: ASTNode): boolean {
  if (node.op === "." || node.op === "[]") return isUntyped(node.args[0]);
  return node.op === "id" ? ["auth", "metadata"].includes(node.args) : pointerOf(node, REQUEST_BODY) !== undefined;
}

/** Presence tests cover all the ways in which these can fail, for operands of the right type. */
const COVERED = new Set([
  ...["value", "id", ".", "[]", "list", "map", "?:", "&&", "||", "!_", "==", "!=", "<", "<=", ">", ">=", "in", "+"],
  ...["has", "size", "string", "int", "uint", "double", REQUEST_BODY],
  ...["contains", "startsWith", "endsWith", "lowerAscii", "upperAscii", "trim", "split", "replace", "join"],
]);

function mayFail(node: ASTNode): boolean {
  const operands = childrenOf(node);
  const name = node.op === "call" || node.op === "rcall" ? node.args[0] : node.op;
  const isFixed = (name === "matches" ? operands.slice(1) : operands).every(({ op }) => op === "value");
  if (!COVERED.has(name) && !variableBoundBy(node) && !isFixed) return true;
  // A client chooses the types in a body, but not in what Authorino exports.
  const takesAnyType = (operand: ASTNode, index: number): boolean =>
    ["==", "!=", "has"].includes(name) ||
    (name === "in" && index === 0) ||
    ([".", "[]", "in"].includes(name) && !calls(operand, REQUEST_BODY));
  return operands.some((operand, index) => mayFail(operand) || (isUntyped(operand) && !takesAnyType(operand, index)));
}
