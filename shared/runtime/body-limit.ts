import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";

export function limitBody(maxSize: number): MiddlewareHandler {
  const limit = bodyLimit({
    maxSize,
    onError: (context) => context.json({ error: `the body is over the limit of ${maxSize} bytes` }, 413),
  });
  // Hono's check is skipped if Content-Length fits, since its web stream doubles the cost of a webhook call.
  return (context, next) => (Number(context.req.header("content-length")) <= maxSize ? next() : limit(context, next));
}
