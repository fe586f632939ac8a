// The Secrets that an auth rule names. Authorino reads them in the Kuadrant's namespace, whoever wrote the rule.

import { present } from "../../../../shared/util/collections.ts";
import { fieldAt } from "../../../../shared/util/json.ts";

export interface SecretRef {
  name: string;
  /** Within the rule. It starts with the rule's method, which also says where the Secret is sent. */
  field: string[];
}

/** The fields of a rule that can describe an HTTP request. */
export const ENDPOINTS = [["http"], ["opa", "externalPolicy"]];
const FIELDS = [
  ["oauth2Introspection", "credentialsRef"],
  ["uma", "credentialsRef"],
  ["spicedb", "sharedSecretRef"],
  ["wristband", "signingKeyRefs"],
  ...ENDPOINTS.flatMap((endpoint) => [
    [...endpoint, "sharedSecretRef"],
    [...endpoint, "oauth2", "clientSecretRef"],
  ]),
];

export function secretsIn(rule: unknown): SecretRef[] {
  return FIELDS.flatMap((field) =>
    present([fieldAt(rule, field)].flat()).map((ref) => ({ name: String(fieldAt(ref, ["name"]) ?? ""), field })),
  );
}
