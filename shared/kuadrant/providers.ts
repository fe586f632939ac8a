// The gateway implementations that Sluice can program, by their GatewayClass's controller.
import type { Settings } from "../runtime/settings.ts";

export const CONTROLLERS = {
  istio: "istio.io/gateway-controller",
  openShift: "openshift.io/gateway-controller/v1",
  envoyGateway: "gateway.envoyproxy.io/gatewayclass-controller",
};

export type ProviderName = "istio" | "envoyGateway";

export function providerNameOf(controller: string, settings: Settings): ProviderName | undefined {
  // A name in the settings cannot take a gateway away from Istio's own controller.
  if (controller === CONTROLLERS.istio) return "istio";
  if ([CONTROLLERS.envoyGateway, ...settings.ENVOY_GATEWAY_GATEWAY_CONTROLLER_NAMES].includes(controller))
    return "envoyGateway";
  return [CONTROLLERS.openShift, ...settings.ISTIO_GATEWAY_CONTROLLER_NAMES].includes(controller) ? "istio" : undefined;
}
