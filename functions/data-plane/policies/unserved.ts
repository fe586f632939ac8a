// A policy of a kind that Sluice does not serve was meant to protect its target, so that target is closed.

import { kinds } from "../../../shared/api/kinds.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { formatRef, nameOf } from "../../../shared/api/object.ts";
import { newProblem } from "../../../shared/api/problem.ts";
import { namedTarget } from "../../../shared/gateway-api/attachment.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import { isAuth } from "../model/identity.ts";
import { unreadablePolicy } from "./auth/policy.ts";

/** An AuthPolicy that cannot be read, in the policy's place. */
export function standInFor(policy: KubeObject): Policy | undefined {
  const message = `Sluice does not serve the kind of ${formatRef(policy)}`;
  const object = { ...policy, ...kinds.AuthPolicy };
  return unreadablePolicy(object, newProblem(policy, NOT_SERVED, message, { severity: "warning" })).value;
}

export const NOT_SERVED = "NotServed";

/** kuadrant-operator turns an OIDCPolicy into AuthPolicies, which go on protecting its target. */
export function isExpanded(policy: KubeObject, policies: KubeObject[]): boolean {
  return policies.some(
    (one) => isAuth(one) && nameOf(one) === nameOf(policy) && namedTarget(one) === namedTarget(policy),
  );
}
