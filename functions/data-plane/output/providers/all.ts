import type { Gateway } from "../../../../shared/gateway-api/graph.ts";
import { providerNameOf } from "../../../../shared/kuadrant/providers.ts";
import type { Settings } from "../../../../shared/runtime/settings.ts";
import { envoyGateway } from "./envoy-gateway.ts";
import { istio } from "./istio.ts";
import type { Provider, WasmForm } from "./provider.ts";

export const PROVIDERS: Provider[] = [istio, envoyGateway];

export const WASM_FORMS: WasmForm[] = PROVIDERS.flatMap(({ wasmForms }) => wasmForms);

/** Undefined if Sluice cannot program this gateway. */
export function providerOf({ gatewayClass }: Gateway, settings: Settings): Provider | undefined {
  const name = providerNameOf(gatewayClass?.controllerName ?? "", settings);
  return name && { istio, envoyGateway }[name];
}
