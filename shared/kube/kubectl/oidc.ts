// The token of a kubeconfig's `oidc` auth provider. The client library's own renewal always throws in 1.4, since it passes
// the issuer as a string where a URL is required. It also ignores `idp-certificate-authority`, and saves nothing.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import https from "node:https";
import { text } from "node:stream/consumers";
import type { User } from "@kubernetes/client-node";
import { parseDocument } from "yaml";
import * as z from "zod";
import { parseJsonAs } from "../../api/parse.ts";
import { messageOf } from "../../util/errors.ts";
import { fieldAt, type JsonRecord, listAt } from "../../util/json.ts";
import { proxyAgentFor } from "./proxy.ts";

/** A token is not used in its last seconds, since it could expire on the way. */
const MARGIN_MS = 10_000;
const TIMEOUT_MS = 10_000;

const configSchema = z.record(z.string(), z.string());
const claimsSchema = z.object({ exp: z.number() });
const discoverySchema = z.object({ token_endpoint: z.string() });
const tokensSchema = z.object({ id_token: z.string(), refresh_token: z.string().optional() });

function expiryOf(token = ""): number {
  const claims = Buffer.from(token.split(".")[1] ?? "", "base64url").toString();
  return (parseJsonAs(claimsSchema, claims).value?.exp ?? 0) * 1000;
}

/** New tokens go into the user and into its file at `path`, since an issuer may take a refresh token only once. */
export async function oidcToken({ name, authProvider }: User, path: string | undefined): Promise<string | undefined> {
  const config = configSchema.parse(authProvider.config);
  if (expiryOf(config["id-token"]) - MARGIN_MS > Date.now()) return config["id-token"];
  const tokens = await refresh(config).catch((error) => {
    throw new Error(`its OIDC token has expired, and cannot be renewed: ${messageOf(error)}. Log in again`);
  });
  const renewed = { "id-token": tokens.id_token, "refresh-token": tokens.refresh_token || config["refresh-token"] };
  Object.assign(authProvider.config, renewed);
  if (path) save(path, name, renewed);
  return tokens.id_token;
}

async function refresh(config: Record<string, string>): Promise<z.infer<typeof tokensSchema>> {
  const {
    "idp-issuer-url": issuer,
    "refresh-token": refresh_token,
    "client-id": client_id,
    "client-secret": client_secret,
  } = config;
  if (!issuer || !refresh_token || !client_id)
    throw new Error("that takes idp-issuer-url, client-id and refresh-token");
  const { "idp-certificate-authority": caFile, "idp-certificate-authority-data": caData } = config;
  const ca = caData ? Buffer.from(caData, "base64") : caFile && readFileSync(caFile);

  const ask = async <Answer>(
    url: string,
    schema: z.ZodType<Answer>,
    form?: Record<string, string>,
    auth?: string,
  ): Promise<Answer> => {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const options = { method: form ? "POST" : "GET", headers, auth, ca: ca || undefined, agent: proxyAgentFor(url) };
    const request = https.request(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const [response] = await once(request.end(new URLSearchParams(form).toString()), "response");
    const { value } = parseJsonAs(schema, await text(response));
    if (response.statusCode !== 200 || !value)
      throw new Error(`${url} answered ${response.statusCode} without what was asked for`);
    return value;
  };
  const { token_endpoint: url } = await ask(
    `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`,
    discoverySchema,
  );
  const grant = { grant_type: "refresh_token", refresh_token };
  const inForm = (): ReturnType<typeof refresh> =>
    ask(url, tokensSchema, { ...grant, client_id, ...(client_secret && { client_secret }) });
  // Some issuers want the client's secret in a header, and others in the form.
  return client_secret
    ? ask(url, tokensSchema, grant, [client_id, client_secret].map(encodeURIComponent).join(":")).catch(inForm)
    : inForm();
}

/** The rest of the file stays as it is written, comments included. */
function save(path: string, name: string, tokens: JsonRecord): void {
  const document = parseDocument(readFileSync(path, "utf8"));
  const index = listAt(document.toJS(), ["users"]).findIndex((user) => fieldAt(user, ["name"]) === name);
  if (index < 0) return;
  for (const [key, token] of Object.entries(tokens))
    document.setIn(["users", index, "user", "auth-provider", "config", key], token);
  writeFileSync(path, document.toString({ lineWidth: 0 }));
}
