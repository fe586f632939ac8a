// The annotation by which an AuthConfig names its rule. Its own name is a hash, which cannot be traced back.
import { GATEWAY_API_GROUP, kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import type { NodeId } from "../../../shared/gateway-api/graph.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";

const keyFor = (kind: string): string => `${kind}Rule.${GATEWAY_API_GROUP}`;

export function annotationFor({ route, ruleIndex }: Path): Record<string, string> {
  const locator = `${route.kind.toLowerCase()}.${GATEWAY_API_GROUP}:${route.name}#${route.ruleNames[ruleIndex]}`;
  return { [keyFor(route.kind)]: locator };
}

/** `route` is its `namespace/name`. */
export function annotatedRule({ metadata }: KubeObject): { route: string; node: NodeId } | undefined {
  for (const { kind } of [kinds.HTTPRoute, kinds.GRPCRoute]) {
    const [, route, rule] = /:([^#]+)#(.+)$/.exec(metadata.annotations?.[keyFor(kind)] ?? "") ?? [];
    if (route) return { route, node: `${kind} ${route}#${rule}` };
  }
  return undefined;
}
