// A gateway's telemetry labels, in the forms in which its calls carry them.
import { RESPONSE_BODY } from "../../expressions/attributes.ts";
import { checkExpression } from "../../expressions/check.ts";
import { forModule, pointerOf } from "../../expressions/for-module.ts";
import { presenceTests } from "../../expressions/presence.ts";

export interface Label {
  name: string;
  /** As the user wrote it. */
  expression: string;
  /** CEL for its text, which is empty if the request lacks what it reads. Undefined if it comes from the response. */
  value?: string;
  /** Where in the response's body it is. Only the token filter can read that. */
  pointer?: string;
  readsAuth: boolean;
  mayFail: boolean;
}

export function compileLabels(labels: Record<string, string>): Label[] {
  return Object.entries(labels).flatMap(([name, expression]): Label | [] => {
    const tree = checkExpression(expression, "label").value;
    if (!tree) return [];
    const pointer = pointerOf(tree, RESPONSE_BODY);
    if (pointer !== undefined) return { name, expression, pointer, readsAuth: false, mayFail: false };
    const { cel, readsAuth, mayFail } = forModule(expression);
    const tests = presenceTests([], [tree])?.map((test) => `(${forModule(test).cel})`);
    const value = tests?.length ? `${tests.join("&&")}?string(${cel}):''` : `string(${cel})`;
    return { name, expression, value, readsAuth, mayFail: mayFail || !tests };
  });
}
