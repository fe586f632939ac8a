import { parseDocument } from "yaml";
import * as z from "zod";
import { type Limit, limitSchema } from "../../../shared/api/kuadrant/limitador.ts";

/** The limits in a file that Sluice did not write, or undefined if it is not a plain list of limits. */
export function parseLimitsFile(text: string): Limit[] | undefined {
  const document = parseDocument(text, { intAsBigInt: true });
  if (document.errors.length > 0) return undefined;
  try {
    return z.array(limitSchema.strict()).parse(document.toJS({ maxAliasCount: 0 }));
  } catch {
    return undefined;
  }
}
