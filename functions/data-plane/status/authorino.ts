// Whether Authorino decides requests by the AuthConfigs that were planned.

import { conditionOf, falseCondition, isReady } from "../../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject, lastEditOf, lastWriteOf } from "../../../shared/api/object.ts";
import type { ResultOf } from "../../../shared/engine/steps.ts";
import { saysEnforced } from "../../../shared/gateway-api/policy-status.ts";
import { indexBy, present, sortBy } from "../../../shared/util/collections.ts";
import { hasRefusedEdit, isRefused } from "../output/auth-configs.ts";
import type { Compiled } from "../rollout/compiled.ts";
import type { MeshMember } from "../rollout/mtls.ts";
import type { AuthConfigPlan } from "../rollout/outputs.ts";
import type { Pending, ServerReadiness } from "./pending.ts";

export const NO_AUTHORINO = falseCondition("MissingResource", "authorino is not installed, please create resource");

/**
 * An AuthConfig's status does not say which version it is about, so just after an update `Ready` may be the old one's.
 * Authorino gets this long to refuse the new one. Times are stored in whole seconds, so that is one second at least.
 */
const LOAD_MS = 2000;

/** A longer list would not fit in a condition. */
const MOST_NAMED = 20;

export interface AuthorinoReadiness extends ServerReadiness {
  /** For the policies that `pending` was asked about: why Authorino refuses an AuthConfig, and what is in force instead. */
  refusals: Map<KubeObject, string>;
  /** Set if an AuthConfig or its status has just been written: until when Authorino counts as busy with that. */
  busyUntil: Date | undefined;
}

export function authorinoReadiness(
  { authorino, gateways }: Compiled,
  resultOf: ResultOf,
  { fitsMtls }: MeshMember,
  now: Date,
): AuthorinoReadiness {
  const byPath = new Map(gateways.flatMap(({ outputs }) => [...outputs.authConfigs]));
  const isServing = authorino && isReady(authorino) && !isTerminating(authorino) && fitsMtls;
  const objectOf = ({ write, stored }: AuthConfigPlan): KubeObject | undefined =>
    write ? resultOf(write).object : stored;
  const loadedAt = (object: KubeObject): number => lastEditOf(object) + LOAD_MS;
  const objects = present(Array.from(byPath.values(), objectOf));
  const busyUntil = objects.reduce((time, object) => Math.max(time, lastWriteOf(object) + LOAD_MS), 0);
  const refusals = new Map<KubeObject, string>();

  const pendingConfig = (policy: KubeObject, one: AuthConfigPlan): Pending | undefined => {
    const component = `AuthConfig (${one.name})`;
    const { object = one.stored, outcome, problem, mutation } = one.write ? resultOf(one.write) : {};
    if (!object || problem || mutation || isTerminating(object)) return { component, cause: problem ?? mutation };
    const ready = conditionOf(object, "Ready");
    if (ready?.status !== "True") {
      const isLasting = outcome !== "configured" && isRefused(object);
      const effect = hasRefusedEdit(object)
        ? "The auth rules from before the edit are still in force"
        : "Its requests are denied";
      if (isLasting && !refusals.has(policy))
        refusals.set(policy, `Authorino refuses ${formatRef(object)}: ${ready?.message}. ${effect}`);
      return { component, isLasting };
    }
    // While an AuthConfig reloads for another policy's edit, this one stays enforced. That keeps an edit to a few writes.
    const mayBeOld = outcome === "configured" || (object.metadata.generation !== 1 && loadedAt(object) > now.getTime());
    return mayBeOld && !saysEnforced(policy) ? { component } : undefined;
  };

  return {
    missing: authorino ? undefined : NO_AUTHORINO,
    pending(policy, paths) {
      const configs = present(paths.map((path) => byPath.get(path)).map((one) => one && pendingConfig(policy, one)));
      return present([!isServing && { component: "Authorino" }, ...abridged(configs)]);
    },
    refusals,
    busyUntil: busyUntil > now.getTime() ? new Date(busyUntil) : undefined,
  };
}

function abridged(all: Pending[]): Pending[] {
  const sorted = sortBy(indexBy(all, ({ component }) => component).values(), ({ component }) => component);
  const named = sorted.slice(0, MOST_NAMED);
  const rest = sorted.slice(MOST_NAMED);
  // Many AuthConfigs fail for one reason, and each error is long.
  const cause = sorted.find((one) => one.cause)?.cause;
  const isLasting = sorted.some((one) => one.isLasting);
  const components = [
    ...named.map(({ component }) => component),
    ...(rest.length > 0 ? [`and ${rest.length} more`] : []),
  ];
  return sorted.length > 0 ? [{ component: components.join(" "), cause, isLasting }] : [];
}
