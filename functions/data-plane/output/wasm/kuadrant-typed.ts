// Kuadrant after 1.5 stores typed actions, which build their calls as protobuf messages in CEL.
import * as z from "zod";
import { parseJsonAs } from "../../../../shared/api/parse.ts";
import { unlessEmpty } from "../../../../shared/util/collections.ts";
import { fieldAt, recordAt } from "../../../../shared/util/json.ts";
import { parseIdentifier } from "../../model/identity.ts";

/** The CEL library has no syntax for messages, so these are split into strings, names and single characters. */
const TOKENS = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|\S/g;

/** The fields of the messages whose values are fixed strings, in order. */
function stringFieldsIn(builder: string): { field: string; value: string }[] {
  const tokens = builder.match(TOKENS) ?? [];
  return tokens.flatMap((token, index) => {
    const isValue = tokens[index - 1] === ":" && token.startsWith('"');
    const value = isValue ? parseJsonAs(z.string(), token).value : undefined;
    return value === undefined ? [] : { field: tokens[index - 2] ?? "", value };
  });
}

/** Gives a typed action the scope and the descriptor keys that a plain one has, which show what it uses. */
export function fromTyped(action: unknown): unknown {
  const builder = fieldAt(action, ["messageBuilder"]);
  if (typeof builder !== "string") return action;
  const fields = stringFieldsIn(builder);
  const conditionalData: { data: { expression: { key: string; value: string } }[] }[] = [];
  for (const { value: key } of fields.filter(({ field }) => field === "key")) {
    if (parseIdentifier(key)) conditionalData.push({ data: [] });
    conditionalData.at(-1)?.data.push({ expression: { key, value: "1" } });
  }
  // An auth call names its AuthConfig as the "host" of its context.
  const scope = fields.find(({ field }) => field === "domain" || field === '"host"')?.value;
  return { ...recordAt(action, []), scope, conditionalData: unlessEmpty(conditionalData) };
}
