// Walks and prints the tree of an expression.
import type { ASTNode } from "@marcbachmann/cel-js";
import { isRecord } from "../util/json.ts";

export function childrenOf(node: ASTNode): ASTNode[] {
  return [node.args].flat(3).filter((value): value is ASTNode => isRecord(value) && "op" in value);
}

/** `request.grpc.method` for that expression, and undefined for anything but a name and its fields. */
export function dottedName(node: ASTNode): string | undefined {
  if (node.op === "id") return node.args;
  const parent = node.op === "." ? dottedName(node.args[0]) : undefined;
  return parent && node.op === "." ? `${parent}.${node.args[1]}` : undefined;
}

export function stringLiteral(node: ASTNode | undefined): string | undefined {
  return node?.op === "value" && typeof node.args === "string" ? node.args : undefined;
}

const MACROS = ["all", "exists", "exists_one", "filter", "map"];

/** `x` for `list.all(x, ...)` and the other macros. */
export function variableBoundBy(node: ASTNode): string | undefined {
  return node.op === "rcall" && MACROS.includes(node.args[0]) ? node.args[2].map(dottedName)[0] : undefined;
}

/** Once the tree has been checked: `string`, `list<int>`, `dyn` and so on. */
export function typeOf(node: ASTNode | undefined): string {
  return node && "checkedType" in node ? String(node.checkedType) : "dyn";
}

const TIGHT = ["value", "id", ".", "[]", ".?", "[?]", "call", "rcall", "list", "map"];

/** The text of a node as an operand of another. */
export function asOperand(node: ASTNode, text: string): string {
  return TIGHT.includes(node.op) ? text : `(${text})`;
}

/**
 * One node as CEL, from the texts of its children. The library's own printer spoils some literals, and its ranges
 * leave brackets out.
 */
export function printNode(node: ASTNode, texts: string[]): string {
  const [first, second, third] = childrenOf(node).map((child, index) => asOperand(child, texts[index] ?? ""));
  switch (node.op) {
    case "value":
      return node.input.slice(node.start, node.end);
    case "id":
      return node.args;
    case ".":
      return `${first}.${node.args[1]}`;
    case "[]":
      return `${first}[${texts[1]}]`;
    case ".?":
      return `${first}.?${node.args[1]}`;
    case "[?]":
      return `${first}[?${texts[1]}]`;
    case "call":
      return `${node.args[0]}(${texts.join(", ")})`;
    case "rcall":
      return `${first}.${node.args[0]}(${texts.slice(1).join(", ")})`;
    case "list":
      return `[${texts.join(", ")}]`;
    case "map":
      return `{${node.args.map((_, index) => `${texts[2 * index]}: ${texts[2 * index + 1]}`).join(", ")}}`;
    case "?:":
      return `${first} ? ${second} : ${third}`;
    case "!_":
    case "-_":
      return `${node.op[0]}${first}`;
    default:
      // These group from the left, so a long chain needs no brackets.
      return `${childrenOf(node)[0]?.op === node.op && "&&||+".includes(node.op) ? texts[0] : first} ${node.op} ${second}`;
  }
}
