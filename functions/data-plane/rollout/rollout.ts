// Gets the limits, the AuthConfigs and the gateways' objects into the cluster. Make before break: each new thing is stored
// before the thing that it replaces is removed, so a reconcile that is cut off leaves no gateway without what it uses.
// New auth waits for nothing, though. Without its AuthConfig or cluster it denies, and without it everybody gets in.

import { CONFLICT } from "../../../shared/engine/conflicts.ts";
import {
  failuresOf,
  type ResultOf,
  report,
  type Steps,
  UNSENT,
  write,
  writeWithPriority,
} from "../../../shared/engine/steps.ts";
import type { Gateway } from "../../../shared/gateway-api/graph.ts";
import { remove } from "../../../shared/kube/writes.ts";
import { indexBy, present } from "../../../shared/util/collections.ts";
import { allRulesOf } from "../model/config.ts";
import { retain } from "../retain/gateway.ts";
import { authConfigsOf, SETTLE_MS, unusedAuthConfigs } from "./auth-configs.ts";
import type { Compiled, CompiledGateway } from "./compiled.ts";
import { clusterWrites, type GatewayRollout, outcomeOf, wasmFailure, wasmWrites } from "./gateway.ts";
import {
  type LimitsPlan,
  limitsAfterWrite,
  missingKeys,
  removeUnusedLimits,
  routesLackingLimits,
  type StoredLimits,
} from "./limits.ts";
import { outputsOf } from "./outputs.ts";

/** How far the writes got. The policies' statuses are made from this. */
export interface Rollout {
  limits: StoredLimits;
  gateways: Map<Gateway, GatewayRollout>;
  resultOf: ResultOf;
}

/** Returns undefined if someone else has changed the limits meanwhile, since the later steps depend on those. */
export function* rollOut(compiled: Compiled, limitsPlan: LimitsPlan, now: Date): Steps<Rollout | undefined> {
  // 1. New limits, clusters and AuthConfigs. A new one has no effect until a wasm object uses it.
  const gateways = compiled.gateways.map((gateway) => ({ gateway, clusters: clusterWrites(gateway, compiled) }));
  const clusters = gateways.flatMap((one) => one.clusters.map(({ write }) => write));
  const authConfigs = present(authConfigsOf(compiled).map((plan) => plan.write));
  const resultOf = yield* write([limitsPlan.write, ...clusters.map((one) => one?.value), ...authConfigs]);
  const limits = limitsAfterWrite(limitsPlan, compiled, resultOf);

  // 2. The wasm objects, and then the other forms of those.
  const writes = compiled.gateways.map((gateway) => {
    const possible = withStoredLimits(gateway, limits);
    return possible && wasmWrites(possible);
  });
  const tried = present(writes);
  const refusals = present([...clusters, ...tried.map(({ wasm }) => wasm)].map((one) => one?.problem));
  yield* report({ warnings: refusals.map(({ message }) => message) });
  yield* writeWithPriority(tried.map(({ gateway, wasm }) => gateway.outputs.addsAuth && wasm?.value));
  if (limits.problem?.code === CONFLICT) return undefined;
  yield* write(authConfigs.filter((one) => resultOf(one).problem?.code === UNSENT));
  yield* write(tried.map(({ gateway, wasm }) => !gateway.outputs.addsAuth && wasm?.value));
  const switched = tried.filter((one) => !wasmFailure(one, resultOf));
  yield* write(switched.flatMap(({ oldWasm }) => oldWasm));

  // 3. The limits, clusters and AuthConfigs that no stored wasm object uses any more.
  const done = switched.filter(({ oldWasm }) => failuresOf(oldWasm, resultOf).length === 0);
  const updated = indexBy(done, ({ gateway }) => gateway.target.gateway);
  const inUse = compiled.gateways.map(({ target: { gateway, stored, frozen } }) => {
    const written = !frozen && updated.get(gateway)?.gateway;
    if (!written) return stored;
    const scopes = allRulesOf(written.target.config).flatMap(({ protection }) => protection.auth?.name ?? []);
    return { limitKeys: written.outputs.limitKeys, scopes };
  });
  // A gateway goes on naming its old AuthConfigs until it has loaded its new configuration.
  const settling = tried.filter(
    ({ gateway, wasm }) =>
      gateway.constraints.isSettling || (wasm?.value && resultOf(wasm.value).outcome === "configured"),
  );
  const mayBeNamed = new Set(settling.flatMap(({ gateway }) => [...gateway.target.stored.authConfigs.values()]));
  const unused = unusedAuthConfigs(
    compiled,
    inUse.flatMap(({ scopes }) => scopes),
  );
  const removable = unused.filter((authConfig) => !mayBeNamed.has(authConfig));
  if (removable.length < unused.length) yield* report({ wakeAt: new Date(now.getTime() + SETTLE_MS) });
  yield* write([
    removeUnusedLimits(
      limits,
      inUse.map(({ limitKeys }) => limitKeys),
    ),
    ...done.flatMap(({ oldClusters }) => oldClusters),
    ...removable.map((authConfig) => ({ ...remove(authConfig), quiet: true })),
  ]);

  const outcomes = gateways.map(({ gateway, clusters }, index) =>
    outcomeOf(gateway, clusters, writes[index], resultOf),
  );
  return { limits, gateways: indexBy(outcomes, ({ target }) => target.gateway), resultOf };
}

/**
 * A wasm object must not name a limit that the Limitador lacks, so its gateway stays as it is. A gateway with auth cannot
 * wait for that. It gets a lesser target, which does without those limits.
 */
function withStoredLimits(gateway: CompiledGateway, limits: StoredLimits): CompiledGateway | undefined {
  const { wanted, constraints, target, destination, outputs } = gateway;
  if (!missingKeys(limits).some((key) => outputs.limitKeys.has(key))) return gateway;
  if (!outputs.wasmSpec || !allRulesOf(target.config).some(({ protection }) => protection.auth)) return undefined;
  const withoutNewLimits = new Map([...routesLackingLimits(limits), ...constraints.withoutNewLimits]);
  const lesser = retain(wanted, { ...constraints, withoutNewLimits });
  return lesser.frozen ? undefined : { ...gateway, target: lesser, outputs: outputsOf(lesser, destination) };
}
