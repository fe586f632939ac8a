import * as z from "zod";
import { text, withRules } from "../fields.ts";
import { textMap } from "../object.ts";
import { credentials, notBoth, secretKeyRef } from "./auth-rules.ts";
import { targetAmong } from "./policy.ts";

const isSet = (field: string): string => `(has(self.${field}) && self.${field} != '')`;

const provider = withRules(
  z.object({
    issuerURL: text.describe("The provider's keys and endpoints are discovered from this."),
    jwksURL: text.describe("The keys of a provider that has no discovery."),
    clientID: z.string().describe("A token is taken only if this is among its audiences."),
    basicAuthSecretRef: secretKeyRef
      .optional()
      .describe(
        "For a client with a secret: a key in the Kuadrant's namespace that holds the base64 of CLIENT_ID:SECRET.",
      ),
    authorizationEndpoint: text.describe("Its query is kept, so it can ask for more scopes."),
    tokenEndpoint: text,
    redirectURI: text.describe("Unless set, /auth/callback on the host that the browser asked for."),
  }),
  [
    notBoth("jwksURL", "issuerURL"),
    {
      cel: `!${isSet("jwksURL")} || (${isSet("authorizationEndpoint")} && ${isSet("tokenEndpoint")})`,
      holds: (fields) => !fields.jwksURL || Boolean(fields.authorizationEndpoint && fields.tokenEndpoint),
      message: "When jwksURL is set, authorizationEndpoint and tokenEndpoint must also be provided",
    },
  ],
);

export const oidcPolicySpec = z.object({
  targetRef: targetAmong(["HTTPRoute"]),
  provider,
  auth: z
    .object({
      tokenSource: credentials.describe("Where a request carries its token. The cookie jwt, unless set."),
      claims: textMap.optional().describe("Each claim must have this value, or be a list that has it."),
    })
    .optional(),
});

export type OidcPolicySpec = z.infer<typeof oidcPolicySpec>;
