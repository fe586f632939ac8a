// The kinds of policy that are merged on each path: AuthPolicy, RateLimitPolicy and TokenRateLimitPolicy.
import type { KubeObject } from "../../../shared/api/object.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import type { Policy } from "../../../shared/gateway-api/merging.ts";
import type { Server } from "../../../shared/kuadrant/installation.ts";
import { isAuth } from "../model/identity.ts";
import { readAuthPolicy } from "./auth/policy.ts";
import { readLimitPolicy } from "./rate-limit/policy.ts";

export function readPolicy(object: KubeObject): Parsed<Policy> {
  return isAuth(object) ? readAuthPolicy(object) : readLimitPolicy(object);
}

/** The server that gateways call for a kind of policy. */
export function serverOf(policy: { kind: string }): Server {
  return isAuth(policy) ? "authorino" : "limitador";
}
