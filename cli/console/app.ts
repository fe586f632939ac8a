// The console's server. It has only GET routes, and its readings have no client that can write.

import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { isNamespaceName, isObjectName } from "../../shared/api/names.ts";
import { formatRef, refTo } from "../../shared/api/object.ts";
import { describeIssues, messageOf } from "../../shared/util/errors.ts";
import { customerOf } from "../on-call/customer.ts";
import { readUsage, type Usage } from "../on-call/usage.ts";
import { pageOf, toJson } from "./page.ts";
import type { Read } from "./readings.ts";
import { requestOf, traceViews } from "./request.ts";

const MOST_COUNTERS = 500;

/** The fullest of the `counted` counters. */
export type UsageView = { counters: Usage[]; counted: number; errors: string[] };

const optional = z.string().optional();
const typedRequest = z.object({
  method: z.string(),
  url: z.string(),
  headers: optional,
  auth: optional,
  sourceAddress: optional,
});
const secretName = z.object({
  namespace: z.string().refine(isNamespaceName, "is not the name of a namespace"),
  name: z.string().refine(isObjectName, "is not the name of a Secret"),
});

export function createConsole(read: Read): Hono {
  const page = pageOf();
  const json = (context: Context, value: unknown): Response =>
    context.body(toJson(value), 200, { "content-type": "application/json" });

  return new Hono()
    .use(secureHeaders({ xFrameOptions: "DENY", strictTransportSecurity: false }), async (context, next) => {
      const { host = "", origin = `http://${host}`, "sec-fetch-site": site = "none" } = context.req.header();
      // Another site can point its own name at loopback, or make a browser ask this one.
      const isOwn = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && origin === `http://${host}`;
      const isForeign = context.req.path !== "/" && !["none", "same-origin"].includes(site);
      if (!isOwn || isForeign)
        throw new HTTPException(403, { message: "the console answers only its own page, on loopback" });
      context.header("cache-control", "no-store");
      await next();
    })
    .get("/", (context) => context.html(page))
    .get("/api/overview", async (context) => {
      const { overview } = await read();
      const version = `"${overview.readAt}"`;
      context.header("etag", version);
      return context.req.header("if-none-match") === version ? context.body(null, 304) : json(context, overview);
    })
    .get("/api/request", async (context) => {
      const request = checked(() => requestOf(typedRequest.parse(context.req.query())));
      return json(context, traceViews(await (await read()).decisions, request));
    })
    .get("/api/usage", async (context) => {
      const { decisions, connection } = await read();
      if (!connection) throw new HTTPException(404, { message: "files have no counters" });
      const query = { threshold: 0, value: context.req.query("value") };
      const { usage, counted, errors } = await readUsage(await decisions, connection, query);
      return json(context, { counters: usage.slice(0, MOST_COUNTERS), counted, errors } satisfies UsageView);
    })
    .get("/api/key", async (context) => {
      const { namespace, name } = checked(() => secretName.parse(context.req.query()));
      const { decisions, connection, get } = await read();
      const ref = refTo(kinds.Secret, namespace, name);
      const secret = await get(ref);
      if (!secret) throw new HTTPException(404, { message: `${formatRef(ref)} was not found` });
      return json(context, await customerOf(secret, await decisions, connection));
    })
    .onError((error, context) => context.text(messageOf(error), error instanceof HTTPException ? error.status : 502));
}

function checked<Value>(parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw new HTTPException(400, { message: error instanceof z.ZodError ? describeIssues(error) : messageOf(error) });
  }
}
