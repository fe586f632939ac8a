// Where a rule sends its requests.

import { present } from "../../../../shared/util/collections.ts";
import { stringifyJson } from "../../../../shared/util/json.ts";
import type { CompiledMatch } from "../../translate/matches.ts";

/** `rewrite` is equal for two matches that change a path alike. A Service's ports may lead to one server, so they count as one. */
export type Delivery = { backends: string[]; rewrite: string };

export function deliveryOf({ path: { route, ruleIndex }, match }: CompiledMatch): Delivery {
  const { backendRefs = [], filters: own = [] } = route.spec.rules[ruleIndex] ?? {};
  const used = backendRefs.filter(({ weight }) => weight > 0);
  const filters = [...own, ...used.flatMap((one) => one.filters)];
  const refs = [...used, ...present(filters.map(({ requestMirror }) => requestMirror?.backendRef))];
  const rewrites = filters.flatMap(({ urlRewrite, extensionRef }) => urlRewrite?.path ?? extensionRef ?? []);
  return {
    backends: refs.map(({ kind, namespace = route.object.metadata.namespace, name }) => `${kind} ${namespace}/${name}`),
    rewrite: rewrites.length > 0 ? stringifyJson([match.path, rewrites]) : "",
  };
}
