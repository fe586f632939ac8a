// Finds misspelt words in fields that Sluice's schemas take as any text, so that a newer Gateway API cannot fail them.

import { HTTP_METHODS } from "../../../shared/api/gateway-api.ts";
import { GATEWAY_API_GROUP } from "../../../shared/api/kinds.ts";
import type { Ref } from "../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../shared/api/problem.ts";
import { CONTROLLERS } from "../../../shared/kuadrant/providers.ts";
import { didYouMean, likeliest, nearest } from "../../../shared/util/spelling.ts";
import { valuesAt } from "../fields.ts";

/** In a `closed` vocabulary every other word is wrong. Otherwise only a near miss is. */
type Vocabulary = [kinds: RegExp, field: string, words: string[], closed?: "closed"];

const ROUTE = /Route$/;
const LISTENERS = /^Gateway$|ListenerSet$/;
const POLICY = /Policy$/;
const MATCH = "spec.rules.*.matches.*";
const VALUE_TYPES = ["Exact", "RegularExpression"];
const ROUTE_KINDS = ["HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute"];

const VOCABULARIES: Vocabulary[] = [
  [ROUTE, "spec.parentRefs.*.kind", ["Gateway", "ListenerSet", "XListenerSet"]],
  [ROUTE, "spec.parentRefs.*.group", [GATEWAY_API_GROUP, "gateway.networking.x-k8s.io"]],
  [ROUTE, `${MATCH}.path.type`, ["PathPrefix", ...VALUE_TYPES], "closed"],
  [ROUTE, `${MATCH}.headers.*.type`, VALUE_TYPES, "closed"],
  [ROUTE, `${MATCH}.queryParams.*.type`, VALUE_TYPES, "closed"],
  [ROUTE, `${MATCH}.method.type`, VALUE_TYPES, "closed"],
  [ROUTE, `${MATCH}.method`, HTTP_METHODS, "closed"],
  [LISTENERS, "spec.listeners.*.protocol", ["HTTP", "HTTPS", "TLS", "TCP", "UDP"]],
  [LISTENERS, "spec.listeners.*.tls.mode", ["Terminate", "Passthrough"], "closed"],
  [LISTENERS, "spec.listeners.*.allowedRoutes.namespaces.from", ["All", "Selector", "Same"], "closed"],
  [LISTENERS, "spec.listeners.*.allowedRoutes.kinds.*.kind", ROUTE_KINDS],
  [LISTENERS, "spec.allowedListeners.namespaces.from", ["All", "Selector", "Same", "None"], "closed"],
  [/^GatewayClass$/, "spec.controllerName", Object.values(CONTROLLERS)],
  [POLICY, "spec.targetRef.kind", ["Gateway", ...ROUTE_KINDS]],
  [POLICY, "spec.targetRef.group", [GATEWAY_API_GROUP]],
  [POLICY, "spec.issuerRef.kind", ["Issuer", "ClusterIssuer"]],
];

export function misspeltValues(written: unknown, ref: Ref): Problem[] {
  return VOCABULARIES.filter(([kinds]) => kinds.test(ref.kind)).flatMap(([, pattern, words, closed]) =>
    valuesAt(written, pattern).flatMap(({ field, value }) => {
      if (typeof value !== "string" || words.includes(value) || value.includes("${")) return [];
      const meant = closed ? likeliest(value, words) : nearest(value, words, value.length > 20 ? 4 : undefined);
      const text = closed ? `must be one of ${words.join(", ")}` : `Sluice does not know ${value}`;
      return closed || meant ? fieldWarning(ref, field, "UnknownValue", didYouMean(text, meant)) : [];
    }),
  );
}
