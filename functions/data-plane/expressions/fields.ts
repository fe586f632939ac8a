// What an expression reads, from its tree.
import type { ASTNode } from "@marcbachmann/cel-js";
import { treeOf } from "../../../shared/cel/syntax.ts";
import { childrenOf, stringLiteral } from "../../../shared/cel/tree.ts";
import { present } from "../../../shared/util/collections.ts";

/** `["request", "headers", "x-user"]` for `request.headers['x-user']`. Undefined for anything but a name and fixed keys. */
export function fieldOf(node: ASTNode | undefined): string[] | undefined {
  if (node?.op === "id") return [node.args];
  if (node?.op !== "." && node?.op !== "[]") return undefined;
  const parent = fieldOf(node.args[0]);
  const key = node.op === "." ? node.args[1] : stringLiteral(node.args[1]);
  return parent && key !== undefined ? [...parent, key] : undefined;
}

/** Each field that it reads, whole. */
export function fieldsIn(node: ASTNode): string[][] {
  const field = fieldOf(node);
  return field ? [field] : childrenOf(node).flatMap(fieldsIn);
}

export function calls(node: ASTNode, functionName: string): boolean {
  return (
    (node.op === "call" && node.args[0] === functionName) || childrenOf(node).some((one) => calls(one, functionName))
  );
}

/** The fields that these presence tests ask for, such as `["auth", "identity"]` for `'identity' in auth`. */
export function requiredFields(presence: string[]): string[][] {
  return present(presence.map(treeOf)).flatMap((test) => {
    if (test.op !== "in") return [];
    const key = stringLiteral(test.args[0]);
    const container = fieldOf(test.args[1]);
    return container && key !== undefined ? [[...container, key]] : [];
  });
}

/** Whether one of these presence tests fails for every request that Authorino has exported nothing for. */
export function requiresAuth(presence: string[]): boolean {
  return present(presence.map(treeOf)).some(
    (test) => test.op === "!=" && fieldOf(test.args[0])?.[0] === "auth" && test.args[1].args === null,
  );
}
