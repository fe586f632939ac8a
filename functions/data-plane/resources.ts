// The kinds and names of what this function reads and writes. The watcher loads this file, and none of the planners.
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { AUTHORINO_NAME, MANAGED_LIMITADOR_NAME, serverName } from "../../shared/kuadrant/names.ts";

/** The kinds that are merged on each path, and become its actions. */
export const MERGED_KINDS: Kind[] = [kinds.AuthPolicy, kinds.RateLimitPolicy, kinds.TokenRateLimitPolicy];

/** These have no actions of their own. They add to what the merged kinds give. */
export const EXTENSION_KINDS: Kind[] = [kinds.OIDCPolicy, kinds.PlanPolicy, kinds.TelemetryPolicy];

/** Sluice does not serve these, so it closes what they target. */
export const UNSERVED_KINDS: Kind[] = [kinds.ThreatPolicy];

/** The kinds of all the objects that Sluice writes for gateways. */
export const GATEWAY_OBJECT_KINDS: Kind[] = [
  kinds.EnvoyFilter,
  kinds.WasmPlugin,
  kinds.EnvoyPatchPolicy,
  kinds.EnvoyExtensionPolicy,
];

export const PEER_AUTHENTICATION_NAME = "default";

export const DEPLOYMENTS = { limitador: serverName(MANAGED_LIMITADOR_NAME), authorino: AUTHORINO_NAME };

export const HISTORY_NAME = "sluice-history";
export const TOPOLOGY_NAME = "topology";

/** Whether this can be the name of one of Sluice's AuthConfigs. */
export function isAuthScope(name: string): boolean {
  return /^[0-9a-f]{64}$/.test(name);
}
