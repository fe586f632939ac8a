import type { KubeObject } from "../../shared/api/object.ts";
import { type ProviderName, providerNameOf } from "../../shared/kuadrant/providers.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { unique } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";

/** For each provider, the namespaces of its gateways, in order. */
export type GatewayNamespaces = Record<ProviderName, string[]>;

export function gatewayNamespaces(
  gateways: KubeObject[],
  classes: KubeObject[],
  settings: Settings,
): GatewayNamespaces {
  const providers = new Map<unknown, ProviderName | undefined>(
    classes.map((one) => {
      const controller = String(fieldAt(one, ["spec", "controllerName"]));
      return [one.metadata.name, providerNameOf(controller, settings)];
    }),
  );
  const namespacesOf = (provider: ProviderName): string[] => {
    const own = gateways.filter((one) => providers.get(fieldAt(one, ["spec", "gatewayClassName"])) === provider);
    return unique(own.map(({ metadata }) => metadata.namespace ?? "")).sort();
  };
  return { istio: namespacesOf("istio"), envoyGateway: namespacesOf("envoyGateway") };
}
