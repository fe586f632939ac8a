// The CEL by which Limitador reads the descriptor that a gateway sends.
import { celString, treeOf } from "../../../shared/cel/syntax.ts";
import { dottedName, stringLiteral } from "../../../shared/cel/tree.ts";

export function variableFor(key: string): string {
  return `descriptors[0][${celString(key.trim(), '"')}]`;
}

export function conditionFor(identifier: string): string {
  return `${variableFor(identifier)} == "1"`;
}

/** The reverse of both. Undefined for any other expression. */
export function descriptorKeyIn(expression: string): string | undefined {
  const tree = treeOf(expression);
  const lookup = tree?.op === "==" ? tree.args[0] : tree;
  if (lookup?.op !== "[]") return undefined;
  const [descriptor, key] = lookup.args;
  return descriptor.op === "[]" && dottedName(descriptor.args[0]) === "descriptors" ? stringLiteral(key) : undefined;
}
