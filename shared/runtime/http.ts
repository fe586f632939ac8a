// What every Hono app here does with a request's body.
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type * as z from "zod";
import { parseJsonAs } from "../api/parse.ts";

export function limitBody(maxSize: number): MiddlewareHandler {
  const error = `the body is over the limit of ${maxSize} bytes`;
  return bodyLimit({ maxSize, onError: (context) => context.json({ error }, 413) });
}

/** Ends the request with a 400 that says what is wrong, unless the text is JSON that fits the schema. */
export function parseBody<Body>(schema: z.ZodType<Body>, text: string): Body {
  const parsed = parseJsonAs(schema, text);
  if (parsed.problem !== undefined) throw new HTTPException(400, { res: Response.json({ error: parsed.problem }) });
  return parsed.value;
}
