import { z } from "zod";
import { conditionsOf, isStatusCurrent, isTrue } from "../../shared/api/conditions.ts";
import { formatRef, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { unlessEmpty } from "../../shared/collections.ts";
import { updateField, type Write } from "../../shared/engine/plan.ts";
import { fieldAt } from "../../shared/json.ts";
import { ownershipProblem } from "../../shared/kuadrant-installation.ts";
import { fileSizeProblem, limitsFile } from "../../shared/limits-file.ts";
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
    problem: ownershipProblem(object),
  };
}

export interface LimitsUpdate {
  changed: Set<LimitKey>;
  write?: Write;
  /** Why the changes cannot be written. */
  problem?: string;
}

export function updateLimits({ object, limits: stored, problem }: LimitadorState, wanted: LimitsByKey): LimitsUpdate {
  const changed = changedKeys(stored, wanted);
  const limits = sortedLimits(wanted);
  const storedCount = z.array(z.unknown()).safeParse(fieldAt(object, ["spec", "limits"])).data?.length ?? 0;
  if (problem || (changed.size === 0 && storedCount === limits.length)) return { changed, problem };
  // Refused here, so that no filter moves on to limits that the pods can never get.
  const tooLarge = fileSizeProblem(limitsFile(limits));
  if (tooLarge) return { changed, problem: `${formatRef(object)} ${tooLarge}` };
  return { changed, write: updateField(object, ["spec", "limits"], unlessEmpty(limits)) };
}
