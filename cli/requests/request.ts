// Reads a request from the arguments of `sluice explain`, or from a test.
import { isIP } from "node:net";
import { parseDocument } from "yaml";
import * as z from "zod";
import type { ClientRequest } from "../../functions/data-plane/inspect.ts";
import { groupBy } from "../../shared/util/collections.ts";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

export const requestFields = z.strictObject({
  method: z
    .string()
    .regex(/^[A-Za-z]+$/, "expected a method such as GET")
    .default("GET"),
  url: z
    .string()
    .refine(
      (url) => /^https?:\/\/\S+$/.test(url) && URL.canParse(url),
      "expected a URL such as https://api.example.com/toys",
    ),
  headers: z
    .record(z.string().regex(HEADER_NAME), z.union([z.string(), z.int()], "expected text: put the value in quotes"), {
      error: ({ code }) => (code === "invalid_key" ? "this is not the name of a header" : undefined),
    })
    .default({}),
  sourceAddress: z.string().refine(isIP, "expected an IP address, without a port").optional(),
  body: z.string().optional(),
  auth: z.record(z.string(), z.unknown()).optional(),
});

type RequestFields = z.infer<typeof requestFields>;

export function requestFrom({ method, url, headers: written, ...details }: RequestFields): ClientRequest {
  const headers = joinedHeaders(Object.entries(written).map(([name, value]) => [name, String(value)]));
  const { protocol, hostname, port } = new URL(url);
  // The rest stays as it is spelt, since each gateway normalises it in its own way. Only what no client can send is escaped.
  const [, authority = "", path, query] =
    /^\w+:\/\/(?:[^/?#\\]*@)?([^/?#\\]*)([^?#]*)(?:\?([^#]*))?/.exec(url.replace(/[^!-~]+/g, encodeURI)) ?? [];
  const isSecure = protocol === "https:";
  return {
    ...details,
    method: method.toUpperCase(),
    port: Number(port || (isSecure ? 443 : 80)),
    serverName: isSecure ? hostname : undefined,
    host: headers.get("host") ?? (port ? authority : authority.replace(/:\d*$/, "")),
    path: path || "/",
    query,
    headers: new Map([...headers].filter(([name]) => name !== "host")),
  };
}

/** Envoy joins the values of a repeated header with commas. */
function joinedHeaders(pairs: [name: string, value: string][]): Map<string, string> {
  const byName = groupBy(pairs, ([name]) => name.toLowerCase());
  return new Map([...byName].map(([name, same]) => [name, same.map(([, value]) => value.trim()).join(",")]));
}

export interface RequestFlags {
  header?: string[];
  sourceAddress?: string;
  body?: string;
  /** YAML or JSON. */
  auth?: string;
}

const NO_AUTH = "--auth: expected an object such as {identity: {user: alice}}";

export function requestOfFlags(
  subject: string,
  { header = [], sourceAddress, body, auth }: RequestFlags,
): ClientRequest {
  const [, method, url] = /^(?:([A-Za-z]+)\s+)?(\S+)$/.exec(subject) ?? [];
  const pairs = header.map((text): [string, string] => {
    const [, name = "", value = ""] = /^([^:]*):(.*)$/.exec(text) ?? [];
    if (!HEADER_NAME.test(name)) throw new Error(`${JSON.stringify(text)} is not a header such as "x-user: alice"`);
    return [name, value];
  });
  const identity = auth === undefined ? undefined : parseDocument(auth);
  if (identity?.errors.length) throw new Error(NO_AUTH);
  const { data, error } = requestFields.safeParse({
    method,
    url,
    headers: Object.fromEntries(joinedHeaders(pairs)),
    sourceAddress,
    body,
    auth: identity?.toJS(),
  });
  if (data) return requestFrom(data);
  if (error.issues[0]?.path[0] === "sourceAddress") throw new Error(`--source-address: ${error.issues[0].message}`);
  if (error.issues[0]?.path[0] === "auth") throw new Error(NO_AUTH);
  throw new Error(`${JSON.stringify(subject)} is not a request such as GET https://api.example.com/toys`);
}
