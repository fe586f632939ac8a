// A policy that Sluice cannot serve was meant to protect its target, so that target is closed.

import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../shared/api/problem.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import { unreadablePolicy } from "./auth/policy.ts";

export const NOT_SERVED = "NotServed";

/** An AuthPolicy that cannot be read, in the policy's place. */
export function closing(policy: KubeObject, reason: Problem): Policy | undefined {
  return unreadablePolicy({ ...policy, ...kinds.AuthPolicy }, reason).value;
}

/** For a policy of a kind that Sluice does not serve. */
export function standInFor(policy: KubeObject): Policy | undefined {
  const message = `Sluice does not serve the kind of ${formatRef(policy)}`;
  return closing(policy, newProblem(policy, NOT_SERVED, message, { severity: "warning" }));
}
