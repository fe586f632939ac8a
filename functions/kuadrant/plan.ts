import * as z from "zod";
import {
  conditionsOf,
  type DesiredCondition,
  fails,
  findCondition,
  holds,
  isStatusCurrent,
  isTrue,
} from "../../shared/api/conditions.ts";
import { kuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { formatRef, isTerminating, type KubeObject, lastEditOf } from "../../shared/api/object.ts";
import { parseObject } from "../../shared/api/parse.ts";
import { type Plan, reportStatus, updateField, type Write } from "../../shared/engine/plan.ts";
import {
  activeKuadrant,
  type Installed,
  limitadorOf,
  missingDependency,
  ownershipProblem,
} from "../../shared/kuadrant/installation.ts";
import { isPaused, planPause } from "../../shared/kuadrant/pause.ts";
import { unlessEmpty } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { applyLimitador, delegateFields } from "./managed-limitador.ts";

export interface Snapshot {
  kuadrants: KubeObject[];
  limitadors: KubeObject[];
  installed: Installed;
}

/** kuadrant-operator sets this, and a Kuadrant would never finish deleting without it. */
const PORTAL_FINALIZER = "kuadrant.io/developerportal";

/** How long a ready Limitador may take to catch up with an edit before the Kuadrant stops being ready. */
const RELOAD_GRACE_MS = 10_000;

const kuadrantSchema = z.object({ spec: kuadrantSpec.default({}) });

export function planKuadrant(snapshot: Snapshot, now: Date): Plan {
  const active = activeKuadrant(snapshot.kuadrants);
  const others = snapshot.kuadrants
    .filter((kuadrant) => kuadrant !== active)
    .map((kuadrant) =>
      active && !isTerminating(kuadrant)
        ? writeStatus(
            kuadrant,
            fails("NotActive", `only the oldest Kuadrant is acted on, which is ${formatRef(active)}`),
            now,
          )
        : releaseFinalizer(kuadrant),
    );
  const plan = active ? planActive(active, snapshot, now) : { writes: [] };
  return { ...plan, subject: active, writes: [...plan.writes, ...others] };
}

function planActive(kuadrant: KubeObject, { limitadors, installed }: Snapshot, now: Date): Plan {
  if (isPaused(kuadrant)) return planPause(kuadrant, now);
  const missing = missingDependency(installed);
  const report = (verdict: DesiredCondition): Plan => ({ writes: [writeStatus(kuadrant, missing ?? verdict, now)] });
  const failure = (error = "limitador resource not in topology"): Plan => report(fails("LimitadorNotReady", error));

  const { value, problem } = parseObject(kuadrantSchema, kuadrant);
  if (!value) return report(fails("Invalid", problem));
  const stored = limitadorOf(kuadrant, limitadors);
  const foreign = stored && ownershipProblem(stored);
  if (foreign) return report(fails("LimitadorNotOwned", foreign));
  if (!installed.limitador || (stored && isTerminating(stored))) return failure();
  if (stored && isPaused(stored)) return report(readiness(stored));

  const application = applyLimitador(kuadrant, value.spec, stored);
  return {
    writes: [application],
    followUp(resultOf) {
      const applied = resultOf(application);
      if (applied.error || !applied.object) return failure(applied.error);
      const delegation = delegateFields(value.spec, applied.object);
      return {
        writes: [delegation],
        followUp(resultOf) {
          const { object: limitador, error } = resultOf(delegation);
          if (error || !limitador) return failure(error && `spec.limitador: ${error}`);
          const graceEnds = missing ? undefined : reloadGraceEnd(kuadrant, limitador, now);
          return graceEnds && graceEnds > now ? { writes: [], wakeAt: graceEnds } : report(readiness(limitador));
        },
      };
    },
  };
}

function readiness(limitador: KubeObject): DesiredCondition {
  const ready = findCondition(conditionsOf(limitador), "Ready");
  if (!ready) return { ...fails("LimitadorNotReady", "Ready condition not found"), isTransient: true };
  if (ready.status !== "True") return fails("LimitadorNotReady", ready.message ?? "");
  if (!isStatusCurrent(limitador))
    return fails("LimitadorNotReady", `${formatRef(limitador)} has not acted on its latest spec`);
  return holds("Ready", "Kuadrant is ready");
}

/** Every policy edit leaves the Limitador's status behind for a moment. That alone must not make Ready flap. */
function reloadGraceEnd(kuadrant: KubeObject, limitador: KubeObject, now: Date): Date | undefined {
  const bothWereReady = [kuadrant, limitador].every((object) => isTrue(conditionsOf(object), "Ready"));
  if (!bothWereReady || !isStatusCurrent(kuadrant) || isStatusCurrent(limitador)) return undefined;
  return new Date((lastEditOf(limitador) || now.getTime()) + RELOAD_GRACE_MS);
}

/** The mTLS fields are always present. `rate-limits` decides mtlsLimitador, since that takes the graph. */
function writeStatus(kuadrant: KubeObject, ready: DesiredCondition, now: Date): Write {
  const stored = (field: string): unknown => fieldAt(kuadrant, ["status", field]) ?? false;
  return reportStatus(kuadrant, { Ready: ready, Paused: undefined }, now, {
    mtlsLimitador: stored("mtlsLimitador"),
    mtlsAuthorino: stored("mtlsAuthorino"),
  });
}

function releaseFinalizer(kuadrant: KubeObject): Write {
  const others = kuadrant.metadata.finalizers?.filter((finalizer) => finalizer !== PORTAL_FINALIZER);
  return updateField(kuadrant, ["metadata", "finalizers"], unlessEmpty(others));
}
