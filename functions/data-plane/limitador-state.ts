import * as z from "zod";
import { conditionsOf, isStatusCurrent, isTrue } from "../../shared/api/conditions.ts";
import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { ownershipProblem } from "../../shared/kuadrant/installation.ts";
import { isPaused, pauseProblem } from "../../shared/kuadrant/pause.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { updateField } from "../../shared/kube/writes.ts";
import { unlessEmpty } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Address } from "./envoy-cluster.ts";
import { changedKeys, type LimitKey, type LimitsByKey, sortedLimits, storedLimits } from "./limits.ts";

/** The Limitador as a pass found it. */
export interface LimitadorState {
  object: KubeObject;
  limits: LimitsByKey;
  address?: Address;
  ready: boolean;
  /** Its status is about its latest spec. */
  current: boolean;
  /** Why it must not be written to. */
  problem?: string;
}

const serviceAddress = z
  .object({ host: z.string(), ports: z.object({ grpc: z.number() }) })
  .transform(({ host, ports }): Address => ({ host, port: ports.grpc }));

export function limitadorState(object: KubeObject): LimitadorState {
  return {
    object,
    limits: storedLimits(object),
    address: serviceAddress.safeParse(fieldAt(object, ["status", "service"])).data,
    ready: isTrue(conditionsOf(object), "Ready") && !isTerminating(object),
    current: isStatusCurrent(object),
    problem: (isPaused(object) ? pauseProblem(object) : ownershipProblem(object))?.message,
  };
}

export interface LimitsUpdate {
  limits: LimitsByKey;
  changed: Set<LimitKey>;
  write?: Write;
}

export function updateLimits({ object, limits: stored, problem }: LimitadorState, limits: LimitsByKey): LimitsUpdate {
  const changed = changedKeys(stored, limits);
  if (problem || changed.size === 0) return { limits, changed };
  // The Limitador gets its own Event when the new file is written.
  return {
    limits,
    changed,
    write: { ...updateField(object, ["spec", "limits"], unlessEmpty(sortedLimits(limits))), quiet: true },
  };
}
