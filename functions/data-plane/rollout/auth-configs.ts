// Which AuthConfigs are no longer needed.
import type { KubeObject } from "../../../shared/api/object.ts";
import { isManaged } from "../output/auth-configs.ts";
import type { Compiled } from "./compiled.ts";
import type { AuthConfigPlan } from "./outputs.ts";

/** How long a gateway gets to load a configuration. Times are stored in whole seconds, so it can be one second less. */
export const SETTLE_MS = 4000;

export function authConfigsOf({ gateways }: Compiled): AuthConfigPlan[] {
  return gateways.flatMap(({ outputs }) => [...outputs.authConfigs.values(), ...outputs.nextAuthConfigs]);
}

/** `inUse` are the names that the gateways' stored objects have. */
export function unusedAuthConfigs(compiled: Compiled, inUse: string[]): KubeObject[] {
  const { snapshot, kuadrant, authorino } = compiled;
  // A Kuadrant's Authorino comes back if it is deleted, so its AuthConfigs stay as they are meanwhile.
  if ((kuadrant && !authorino) || !snapshot.installed.authPolicy) return [];
  const isAtHome = ({ metadata }: KubeObject): boolean => metadata.namespace === authorino?.metadata.namespace;
  const atHome = new Set(snapshot.authConfigs.filter(isAtHome).map(({ metadata }) => metadata.name));
  const needed = new Set([...inUse, ...authConfigsOf(compiled).map(({ name }) => name)]);
  // An earlier Kuadrant may have left a copy in its own namespace, which Authorino could take in place of the wanted one.
  const isSuperseded = (one: KubeObject): boolean => !isAtHome(one) && atHome.has(one.metadata.name);
  return snapshot.authConfigs.filter((one) => (!needed.has(one.metadata.name) || isSuperseded(one)) && isManaged(one));
}
