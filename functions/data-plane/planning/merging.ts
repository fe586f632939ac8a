// Merges the policies on each of a gateway's paths, unless an estimate shows that the result would be too large.
import { formatRef } from "../../../shared/api/object.ts";
import type { Attachment } from "../../../shared/gateway-api/attachment.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import { chainsOn, leaveUnmerged, merge, type Policy } from "../../../shared/gateway-api/merging.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { authScopeOf, isAuth } from "../auth/actions.ts";
import type { History } from "./history.ts";
import { type MergedPath, storedAuthScope } from "./path-plan.ts";
import type { HeldRoutes, RouteBytes } from "./sizes.ts";
import { estimateActions, LARGEST_AUTH_BYTES, LARGEST_ESTIMATE_BYTES, overgrownRoutes, tooLarge } from "./sizes.ts";

export interface MergeInputs {
  attachment: Attachment<Policy> | undefined;
  history: History;
  /** Set while AuthPolicies cannot be read or served. Each path then keeps the auth action that it has. */
  keepsStoredAuth: boolean;
  /** The size of the gateway's stored sets, by route. */
  storedBytes(): RouteBytes[];
  cache: Cache;
}

export interface Merged {
  paths: MergedPath[];
  /** The routes whose policies were left unmerged. */
  unmerged: { limits: HeldRoutes; auth: HeldRoutes };
}

export function mergePaths({ object }: Gateway, all: Path[], inputs: MergeInputs): Merged {
  const { attachment, history, keepsStoredAuth, storedBytes, cache } = inputs;
  const chained = all.map((path) => ({ path, chains: attachment ? chainsOn(path, attachment, cache) : [] }));
  const estimates = chained.map(({ path, chains }) => cache.memo(estimateActions, path, chains, cache));
  const overgrown = (part: "limits" | "auth", what: string, limit: number, stored: () => RouteBytes[]): HeldRoutes =>
    tooLarge(
      overgrownRoutes(
        estimates.map((one) => one[part]),
        limit,
        stored,
      ),
      object,
      what,
      limit,
    );
  const gateway = formatRef(object);
  const unmerged = {
    limits: overgrown(
      "limits",
      `the policies on ${gateway}, written out for each route match,`,
      LARGEST_ESTIMATE_BYTES,
      storedBytes,
    ),
    auth: overgrown("auth", `the AuthPolicies on ${gateway}, written out for each rule,`, LARGEST_AUTH_BYTES, () => []),
  };

  const protectedGrpc = chained.filter(({ path, chains }) => path.route.kind === "GRPCRoute" && chains.some(isAuth));
  const grpcIds = new Set(protectedGrpc.map(({ path }) => path.id));
  const paths = chained.map(({ path, chains }): MergedPath => {
    const effectives = chains.map((chain) =>
      cache.memo(unmerged[isAuth(chain) ? "auth" : "limits"].has(path.route.name) ? leaveUnmerged : merge, chain),
    );
    if (keepsStoredAuth) return { path, effectives, authScope: storedAuthScope(path, history) };
    const hasGrpcTwin = path.route.kind === "HTTPRoute" && grpcIds.has(path.id);
    return {
      path,
      effectives,
      authScope: chains.some(isAuth) ? cache.memo(authScopeOf, path, hasGrpcTwin) : undefined,
    };
  });
  return { paths, unmerged };
}
