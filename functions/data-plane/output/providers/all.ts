import type { Gateway } from "../../../../shared/gateway-api/graph.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import { ENVOY_GATEWAY_CONTROLLER, envoyGateway } from "./envoy-gateway.ts";
import { ISTIO_CONTROLLER, istio, OPENSHIFT_CONTROLLER } from "./istio.ts";
import type { Provider, WasmForm } from "./provider.ts";

export const CONTROLLERS = {
  istio: ISTIO_CONTROLLER,
  openShift: OPENSHIFT_CONTROLLER,
  envoyGateway: ENVOY_GATEWAY_CONTROLLER,
};

export const PROVIDERS: Provider[] = [istio, envoyGateway];

export const WASM_FORMS: WasmForm[] = PROVIDERS.flatMap(({ wasmForms }) => wasmForms);

/** Undefined if Sluice cannot program this gateway. */
export function providerOf({ gatewayClass }: Gateway, settings: Settings): Provider | undefined {
  const name = gatewayClass?.controllerName ?? "";
  // A name in the settings cannot take a gateway away from its own provider.
  if (name === ISTIO_CONTROLLER) return istio;
  return PROVIDERS.findLast((one) => one.controllerNames(settings).includes(name));
}
