// The EnvoyPatchPolicy that gives an Envoy Gateway's listeners Sluice's filters, and that keeps the module on all their routes.
import { findCondition } from "../../../../shared/api/conditions.ts";
import { nameOf } from "../../../../shared/api/object.ts";
import { servesHttp } from "../../../../shared/gateway-api/admission.ts";
import type { Gateway, Listener } from "../../../../shared/gateway-api/graph.ts";
import { groupBy, present } from "../../../../shared/util/collections.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";
import type { ListenerPatches } from "./provider.ts";

const MANAGERS = "..filters[*].typed_config";

/** A patch that finds nothing to change makes Envoy Gateway report the whole policy as not programmed. */
export function listenerPatches({ gateway, paths, wasmName, filters, noModule }: ListenerPatches): JsonRecord[] {
  const isModule = `== 'envoy.filters.http.wasm/envoyextensionpolicy/${wasmName}/wasm/0'`;
  const module = `http_filters[?(@.name ${isModule})]`;
  const withRoutes = new Set(paths.filter(({ isServed }) => isServed).map(({ listener }) => listener));
  const programmed = gateway.listeners.filter(
    (listener) => servesHttp(listener) && findCondition(listener.conditions, "Programmed")?.status !== "False",
  );

  return [...groupBy(programmed, ({ port }) => port).values()].flatMap(([first, ...more]) => {
    if (!first) return [];
    const serving = [first, ...more].filter((listener) => withRoutes.has(listener));
    // Each HTTPS listener has a filter chain of its own. Envoy Gateway leaves the module out of one that has no routes.
    const chains =
      first.protocol === "HTTPS"
        ? serving.map(
            (listener) => `filter_chains[?(@.name == '${xdsNameOf(listener, gateway)}')].filters[*].typed_config`,
          )
        : serving.slice(0, 1).map(() => MANAGERS);
    const closes = noModule && serving.length > 0;
    const operations = present([
      closes && { op: "add", jsonPath: `${MANAGERS}.http_filters[0]`, value: noModule },
      closes && {
        op: "remove",
        jsonPath: `..filters[?(@.typed_config.http_filters[*].name ${isModule})].typed_config.http_filters[0]`,
      },
      { op: "add", jsonPath: `${MANAGERS}.http_filters[0]`, value: filters.request },
      filters.tokens && {
        op: "add",
        jsonPath: `${MANAGERS}.http_filters[?(@.name == 'envoy.filters.http.router')]`,
        value: filters.tokens,
      },
      ...chains.flatMap((chain) => [
        // The module is otherwise off for a route that has an EnvoyExtensionPolicy of its own.
        { op: "add", jsonPath: `${chain}.${module}`, path: "/disabled", value: false },
        // A module that has panicked, as it does on a header that is not UTF-8, otherwise answers 503 for good.
        {
          op: "add",
          jsonPath: `${chain}.${module}`,
          path: "/typed_config/config/failure_policy",
          value: "FAIL_RELOAD",
        },
      ]),
    ]);
    const type = "type.googleapis.com/envoy.config.listener.v3.Listener";
    return operations.map((operation) => ({ type, name: xdsNameOf(first, gateway), operation }));
  });
}

/** Envoy's listener for a port has the name of the first one on that port. */
function xdsNameOf({ name, owner }: Listener, gateway: Gateway): string {
  return present([gateway.name, owner !== gateway.object && nameOf(owner), name]).join("/");
}
