// The rules of an AuthPolicy. They are Authorino's, and go into an AuthConfig as they are.
import * as z from "zod";
import type { JsonRecord } from "../../util/json.ts";
import { freeForm, int64, KEEPS_UNKNOWN_FIELDS, type Rule, text, withRules } from "../fields.ts";
import { textMap } from "../object.ts";
import { labelSelector } from "../pod-fields.ts";

const texts = z.array(z.string()).optional();
const flag = z.boolean().default(false);

const valueOrSelector = z.object({
  value: z.unknown().meta(KEEPS_UNKNOWN_FIELDS).optional(),
  selector: text,
  expression: text,
});
const value = valueOrSelector.optional();
const namedValues = z.record(z.string(), valueOrSelector);

export const pattern = z.object({
  selector: text,
  operator: z.enum(["eq", "neq", "incl", "excl", "matches"]).optional(),
  value: text,
});

/** A CRD's schema cannot refer to itself, so the API server does not look into these. */
const nestedItems = z.array(freeForm).optional();

export const patternItem = pattern.extend({ patternRef: text, predicate: text, all: nestedItems, any: nestedItems });

const ruleFields = {
  priority: int64.default(0),
  metrics: flag,
  cache: z.object({ key: valueOrSelector, ttl: int64.default(60) }).optional(),
  when: z.array(patternItem).optional().describe("Authorino skips the rule unless all of these hold."),
};

export function notBoth(first: string, second: string): Rule<JsonRecord> {
  const isUnset = (field: string): string => `!has(self.${field}) || self.${field} == ''`;
  return {
    cel: `${isUnset(first)} || ${isUnset(second)}`,
    holds: (fields) => !fields[first] || !fields[second],
    message: `Use one of: ${first}, ${second}`,
  };
}

const named = z.object({ name: z.string() }).optional();
const secretRef = z.object({ name: z.string().default("") });
export const secretKeyRef = z.object({ name: z.string(), key: z.string() });

export const credentials = z
  .object({
    authorizationHeader: z.object({ prefix: text }).optional(),
    customHeader: named,
    queryString: named,
    cookie: named,
  })
  .optional();

const secretSelection = {
  selector: labelSelector,
  allNamespaces: flag.describe("Otherwise only the Secrets in the Kuadrant's namespace are found."),
};

const CERTIFICATE_SOURCES = ["xfccHeader", "clientCertHeader", "expression"];

const certificateSource = withRules(z.object({ xfccHeader: text, clientCertHeader: text, expression: text }), [
  {
    cel: `${CERTIFICATE_SOURCES.map((field) => `(has(self.${field}) ? 1 : 0)`).join(" + ")} < 2`,
    holds: (source) => Object.keys(source).length < 2,
    message: `Use one of: ${CERTIFICATE_SOURCES.join(", ")}`,
  },
]);

const endpoint = z.object({
  url: text,
  urlExpression: text,
  method: z.enum(["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE"]).default("GET"),
  contentType: z
    .enum(["application/x-www-form-urlencoded", "application/json"])
    .default("application/x-www-form-urlencoded"),
  headers: namedValues.optional(),
  body: value,
  bodyParameters: namedValues.optional(),
  credentials,
  sharedSecretRef: secretKeyRef.optional(),
  oauth2: z
    .object({
      tokenUrl: z.string(),
      clientId: z.string(),
      clientSecretRef: secretKeyRef,
      scopes: texts,
      extraParams: textMap.optional(),
      cache: z.boolean().default(true),
    })
    .optional(),
});

const spiceDbObject = z.object({ kind: value, name: value }).optional();

/** The fields that choose what a rule does, for each family of rules. An AuthConfig needs exactly one in each rule. */
export const METHODS = {
  authentication: {
    apiKey: z.object(secretSelection).optional(),
    jwt: withRules(z.object({ jwksUrl: text, issuerUrl: text, ttl: int64.optional() }), [
      notBoth("jwksUrl", "issuerUrl"),
    ]).optional(),
    oauth2Introspection: z.object({ endpoint: z.string(), tokenTypeHint: text, credentialsRef: secretRef }).optional(),
    kubernetesTokenReview: z.object({ audiences: texts }).optional(),
    x509: z.object({ ...secretSelection, source: certificateSource.optional() }).optional(),
    plain: z.object({ selector: text, expression: text }).optional(),
    anonymous: z.object({}).optional(),
  },
  metadata: {
    http: endpoint.optional(),
    userInfo: withRules(z.object({ identitySource: text, userInfoUrl: text }), [
      notBoth("identitySource", "userInfoUrl"),
    ]).optional(),
    uma: z.object({ endpoint: z.string(), credentialsRef: secretRef }).optional(),
  },
  authorization: {
    patternMatching: z.object({ patterns: z.array(patternItem) }).optional(),
    opa: z
      .object({ rego: text, externalPolicy: endpoint.extend({ ttl: int64.optional() }).optional(), allValues: flag })
      .optional(),
    kubernetesSubjectAccessReview: z
      .object({
        user: value,
        groups: texts,
        authorizationGroups: value,
        resourceAttributes: z
          .object({ group: value, resource: value, subresource: value, name: value, namespace: value, verb: value })
          .optional(),
      })
      .optional(),
    spicedb: z
      .object({
        endpoint: z.string(),
        insecure: z.boolean().optional(),
        sharedSecretRef: secretKeyRef.optional(),
        subject: spiceDbObject,
        resource: spiceDbObject,
        permission: value,
      })
      .optional(),
  },
  callbacks: { http: endpoint },
  success: {
    plain: value,
    json: z.object({ properties: namedValues }).optional(),
    wristband: z
      .object({
        issuer: z.string(),
        customClaims: namedValues.optional(),
        tokenDuration: int64.optional(),
        signingKeyRefs: z.array(
          z.object({ name: z.string(), algorithm: z.enum(["ES256", "ES384", "ES512", "RS256", "RS384", "RS512"]) }),
        ),
      })
      .optional(),
  },
};

const rulesWith = <Fields extends z.ZodRawShape>(fields: Fields) =>
  z.record(z.string(), z.object({ ...ruleFields, ...fields })).optional();

const identityFields = { credentials, defaults: namedValues.optional(), overrides: namedValues.optional() };
const successRules = rulesWith({ ...METHODS.success, key: text });

const denial = z
  .object({ code: z.int().min(300).max(599).optional(), message: value, headers: namedValues.optional(), body: value })
  .optional();

const families = {
  authentication: rulesWith({ ...METHODS.authentication, ...identityFields }).describe(
    "Any one must succeed. With none, everybody is let in.",
  ),
  metadata: rulesWith(METHODS.metadata).describe("Fetches data for later rules."),
  authorization: rulesWith(METHODS.authorization).describe("All must allow the request."),
  callbacks: rulesWith(METHODS.callbacks).describe("Called after the decision."),
};

const responseWith = <Fields extends z.ZodRawShape>(fields: Fields) => {
  const success = z.object({ headers: successRules, ...fields }).optional();
  return z.object({ unauthenticated: denial, unauthorized: denial, success }).optional();
};

export const authRules = z.object({
  ...families,
  response: responseWith({ filters: successRules.describe("Data that rate limits read as auth.NAME.") }),
});

export const authConfigSpec = z.object({
  ...families,
  response: responseWith({ dynamicMetadata: successRules }),
  patterns: z.record(z.string(), z.array(pattern)).optional(),
});
