// The auth rules of an OIDCPolicy. Authorino keeps no state, so a login is four redirects and one secret cookie:
//
// 1. The target sends a browser without a token to the callback, with `state=ID.start`.
// 2. The callback gives it a random secret as a cookie, and sends it to the provider. The state, the nonce and the PKCE
//    challenge all come from that secret, so no other browser can finish the login.
// 3. The provider sends it back with a code, which the callback exchanges for a token.
// 4. The callback stores the token in a cookie, and sends the browser where it wanted to go.

import type { OidcPolicySpec } from "../../../../shared/api/kuadrant/oidc-policy.ts";
import { type KubeObject, nameOf } from "../../../../shared/api/object.ts";
import { celString } from "../../../../shared/cel/syntax.ts";
import { sha256 } from "../../../../shared/util/hash.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";

export interface Login {
  spec: OidcPolicySpec;
  /** It starts each `state`, so that the callbacks of several policies can share a hostname and a path. */
  id: string;
  path: string;
  /** Undefined if the callback is on whichever host the browser asked for. */
  origin: string | undefined;
}

export function loginOf(policy: KubeObject, spec: OidcPolicySpec): Login {
  const url = spec.provider.redirectURI ? new URL(spec.provider.redirectURI) : undefined;
  return {
    spec,
    id: sha256(nameOf(policy)).slice(0, 12),
    path: url?.pathname ?? "/auth/callback",
    origin: url?.origin,
  };
}

/** Authorino takes the first of these that is set. The cookie has Kuadrant's name, so a take-over logs nobody out. */
function tokenSourceOf({ auth }: OidcPolicySpec): NonNullable<NonNullable<OidcPolicySpec["auth"]>["tokenSource"]> {
  const { authorizationHeader, customHeader, queryString, cookie = { name: "jwt" } } = auth?.tokenSource ?? {};
  if (authorizationHeader) return { authorizationHeader };
  if (customHeader) return { customHeader };
  return queryString ? { queryString } : { cookie };
}

const NO_STORE = { "cache-control": { value: "no-store" } };

/** The rules for the policy's target. */
export function targetRules({ spec, id, path, origin = "" }: Login): JsonRecord {
  const { issuerURL, jwksURL, clientID } = spec.provider;
  const credentials = tokenSourceOf(spec);
  // Authorino checks neither claim. An override that fails makes the token count as absent, so the browser logs in again.
  const demand = (claim: string, value: string): JsonRecord => ({
    expression: `[auth.identity.${claim}].filter(claim, ${isOrHas("claim", value)})[0]`,
  });
  const overrides = { aud: demand("aud", clientID), ...(issuerURL && { iss: demand("iss", issuerURL) }) };
  const patterns = Object.entries(spec.auth?.claims ?? {}).map(([name, value]) => ({
    predicate: hasClaim(name, value),
  }));
  // A route may have other ways to authenticate, which the claims do not concern.
  const when = issuerURL ? [{ predicate: `type(auth.identity) == map && ${hasClaim("iss", issuerURL)}` }] : undefined;
  const start = `${origin}${path}?state=${id}.start&target=`;
  // Kuadrant gave the cookie a domain. Once its token has expired, it would hide the new cookie, which has none.
  const expiry = credentials.cookie && {
    "set-cookie": {
      expression: `${celString(`${credentials.cookie.name}=; Path=/; Max-Age=0; Domain=`)} + request.host.split(':')[0]`,
    },
  };
  const headers = { location: { expression: `${celString(start)} + request.path` }, ...expiry, ...NO_STORE };
  return {
    authentication: {
      oidc: { jwt: issuerURL ? { issuerUrl: issuerURL } : { jwksUrl: jwksURL }, credentials, overrides },
    },
    authorization: patterns.length > 0 ? { oidc: { when, patternMatching: { patterns } } } : undefined,
    response: { unauthenticated: { code: 302, headers } },
  };
}

function isOrHas(variable: string, value: string): string {
  return `type(${variable}) == list ? ${celString(value)} in ${variable} : ${variable} == ${celString(value)}`;
}

/** A name such as `realm_access.roles` is a path. Any other, such as a URL, is one key. */
function hasClaim(name: string, value: string): string {
  const keys = (/^\w+(\.\w+)*$/.test(name) ? name.split(".") : [name]).map((key) => celString(key));
  const holder = (length: number): string =>
    `auth.identity${keys
      .slice(0, length)
      .map((key) => `[${key}]`)
      .join("")}`;
  const tests = keys.map((key, index) => `${key} in ${holder(index)}`);
  return [...tests, `[${holder(keys.length)}].all(claim, ${isOrHas("claim", value)})`].join(" && ");
}

/** CEL for the value of the first item of a list such as `a=1&b=2` that has this name, or for an empty text. */
function valueIn(list: string, separator: string, name: string): string {
  const values = `${list}.split('${separator}').map(item, item.trim()).filter(item, item.startsWith('${name}='))`;
  return `(${values} + ['${name}='])[0].substring(${name.length + 1})`;
}

const QUERY = "(has(request.query) ? request.query : '')";
const STATE = valueIn(QUERY, "&", "state");
const CODE = valueIn(QUERY, "&", "code");
const IS_START = `${STATE}.endsWith('.start')`;

/**
 * It reads all that differs by policy from the identity, so no user's text becomes Rego. It has only assignments, which
 * Rego's old and new syntax share. One that is undefined is null to the response.
 */
const REGO = `login := input.auth.identity
secret := [one | one := [login.secret, uuid.rfc4122("secret")][_]; one != ""][0]
secure := {true: "; Secure", false: ""}[startswith(login.origin, "https:")]

attempt := uuid.rfc4122("attempt")
target := base64url.encode_no_pad(login.target)
proofs := {
  "state": concat(".", [login.id, attempt, target, crypto.hmac.sha256(concat(".", [attempt, target]), secret)]),
  "nonce": crypto.hmac.sha256(attempt, secret),
  "code_challenge": base64url.encode_no_pad(hex.decode(crypto.sha256(concat("", [secret, attempt])))),
  "code_challenge_method": "S256",
}
usual := {"client_id": login.client, "redirect_uri": login.callback, "response_type": "code", "scope": "openid"}
discovered := object.get(input.auth, ["metadata", "discovery", "authorization_endpoint"], "")
to_provider := [{"location": location, "cookie": cookie} |
  login.isStart
  endpoint := [one | one := [login.authorize, discovered][_]; one != ""][0]
  parts := regex.find_all_string_submatch_n("^([^?]*)[?]?(.*)$", endpoint, 1)[0]
  query := object.union(object.union(usual, urlquery.decode_object(parts[2])), proofs)
  location := concat("?", [parts[1], urlquery.encode_object(query)])
  cookie := concat("", [login.secretCookie, "=", secret, "; Path=/; Max-Age=3600; HttpOnly; SameSite=Lax", secure])
]

state := split(login.state, ".")
to_target := [{"location": concat("", [login.origin, base64url.decode(state[2])]), "token": token} |
  crypto.hmac.equal(state[3], crypto.hmac.sha256(concat(".", [state[1], state[2]]), login.secret))
  token := input.auth.metadata.token.id_token
  io.jwt.decode(token)[1].nonce == crypto.hmac.sha256(state[1], login.secret)
]

cause := object.get(input.auth, ["metadata", "token", "error"], {true: "discovery", false: "state_or_token"}[login.isStart])
to_failure := [{"location": concat("", [login.origin, login.path, "?", urlquery.encode_object({"state": concat(".", [login.id, "failed"]), "error": sprintf("%v", [cause])})])}]

redirect := object.union({"cookie": "", "token": ""}, array.concat(array.concat(to_provider, to_target), to_failure)[0])
allow := true`;

const FAILURE = "The login has failed. The address of this page names the error. Go back to try again.\n";

/** The rules for the callback. They let no request through: each answer is a redirect, or says that the login has failed. */
export function callbackRules(login: Login): JsonRecord {
  const { issuerURL = "", authorizationEndpoint, tokenEndpoint, basicAuthSecretRef } = login.spec.provider;
  const discovery = {
    http: { url: `${issuerURL.replace(/\/$/, "")}/.well-known/openid-configuration` },
    priority: -2,
  };
  const token = {
    when: [{ predicate: "!auth.identity.isStart && auth.identity.secret != ''" }],
    http: {
      ...(tokenEndpoint ? { url: tokenEndpoint } : { urlExpression: "auth.metadata.discovery.token_endpoint" }),
      method: "POST",
      body: { expression: tokenRequest(login) },
      ...(basicAuthSecretRef && {
        sharedSecretRef: basicAuthSecretRef,
        credentials: { authorizationHeader: { prefix: "Basic" } },
      }),
    },
    priority: -1,
  };
  // The priorities put these before any rule that the callback gets from its gateway's defaults.
  const anyone = { anonymous: {}, priority: -1, when: [{ predicate: `${IS_START} || ${CODE} != ''` }] };
  return {
    authentication: { "oidc-callback": { ...anyone, overrides: factsOf(login) } },
    metadata: authorizationEndpoint && tokenEndpoint ? { token } : { discovery, token },
    authorization: {
      location: { opa: { rego: REGO, allValues: true }, priority: -2 },
      deny: { patternMatching: { patterns: [{ predicate: "false" }] }, priority: -1 },
    },
    response: {
      unauthenticated: { code: 400, body: { value: FAILURE }, headers: NO_STORE },
      unauthorized: { code: 302, headers: { ...redirectHeaders(login), ...NO_STORE } },
    },
  };
}

/** What the token request and the Rego read as the identity. */
function factsOf({ spec: { provider }, id, path, origin: fixed }: Login): JsonRecord {
  // The host goes into a URL and a form unescaped.
  const host = String.raw`[request.host].filter(host, host.matches(r'^[\w.:\[\]-]+$'))[0]`;
  const origin = fixed ? celString(fixed) : `request.scheme + '://' + ${host}`;
  // The prefix keeps another host of the same site from planting a secret that it knows.
  const cookieName = (isSecure: boolean): string => `${isSecure ? "__Host-" : ""}oidc-login`;
  const byScheme = (of: (name: string) => string): string =>
    `(${origin}).startsWith('https:') ? ${of(cookieName(true))} : ${of(cookieName(false))}`;
  const cookies = "('cookie' in request.headers ? request.headers['cookie'] : '')";
  const secret = byScheme((name) => valueIn(cookies, ";", name));
  const expressions = {
    origin,
    callback: provider.redirectURI ? celString(provider.redirectURI) : `${origin} + ${celString(path)}`,
    isStart: IS_START,
    state: STATE,
    code: CODE,
    // The target comes last, since it keeps its own query. Only a path is taken, so the login ends on this host.
    target: `${QUERY}.split('&target=', 2).filter(part, part.startsWith('/') && size(part) <= ${LONGEST_TARGET})[?0].orValue('/')`,
    secretCookie: byScheme((name) => `'${name}'`),
    secret: `[${secret}].filter(text, text.matches('^[0-9a-f-]{36}$'))[?0].orValue('')`,
  };
  const texts = { id, path, client: provider.clientID, authorize: provider.authorizationEndpoint ?? "" };
  return Object.fromEntries([
    ...Object.entries(expressions).map(([name, expression]) => [name, { expression }]),
    ...Object.entries(texts).map(([name, text]) => [name, { expression: celString(text) }]),
  ]);
}

/** The target travels in the state, whose length providers limit. A longer one becomes `/`. */
const LONGEST_TARGET = 1024;

function tokenRequest({ spec: { provider } }: Login): string {
  const fixed = new URLSearchParams({ grant_type: "authorization_code", client_id: provider.clientID });
  const callback = provider.redirectURI
    ? celString(encodeURIComponent(provider.redirectURI))
    : "auth.identity.callback";
  const verifier = "auth.identity.secret + auth.identity.state.split('.')[1]";
  return `${celString(`${fixed}&redirect_uri=`)} + ${callback} + '&code=' + auth.identity.code + '&code_verifier=' + ${verifier}`;
}

function redirectHeaders({ spec }: Login): JsonRecord {
  const { authorizationHeader, customHeader, queryString, cookie } = tokenSourceOf(spec);
  const field = (name: string): string => `auth.authorization.location.redirect.${name}`;
  const withToken = (before: string, after: string, otherwise: string): JsonRecord => ({
    expression: `${field("token")} == '' ? ${otherwise} : ${before} + ${field("token")} + ${after}`,
  });
  const headers = { location: { expression: field("location") }, "set-cookie": { expression: field("cookie") } };
  if (cookie) {
    const attributes = "'; Path=/; Max-Age=3600; HttpOnly; SameSite=Lax' + auth.authorization.location.secure";
    return { ...headers, "set-cookie": withToken(celString(`${cookie.name}=`), attributes, field("cookie")) };
  }
  if (queryString) {
    const start = `${field("location")} + (${field("location")}.contains('?') ? '&' : '?')`;
    return {
      ...headers,
      location: withToken(`${start} + ${celString(`${queryString.name}=`)}`, "''", field("location")),
    };
  }
  const prefix = customHeader ? "" : `${authorizationHeader?.prefix || "Bearer"} `;
  return { ...headers, [customHeader?.name ?? "authorization"]: withToken(celString(prefix), "''", "''") };
}
