import * as z from "zod";
import { falseCondition } from "../../shared/api/conditions.ts";
import { type KuadrantSpec, kuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { type KubeObject, lastEditOf } from "../../shared/api/object.ts";
import { parseObject } from "../../shared/api/parse.ts";
import type { Plan } from "../../shared/engine/plan.ts";
import { activeKuadrant, limitadorOf, missingDependency } from "../../shared/kuadrant/installation.ts";
import { isPaused, pauseProblem } from "../../shared/kuadrant/pause.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { memoised } from "../../shared/memo.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { affectedWrites } from "./affected.ts";
import { attachPolicies } from "./attachment.ts";
import { desiredState } from "./desired-state.ts";
import { type Enforcement, enforcement } from "./enforcement.ts";
import { buildGraph } from "./graph.ts";
import { limitadorState } from "./limitador-state.ts";
import { mtlsWrites } from "./mtls.ts";
import { planRollout, type Rollout } from "./rollout.ts";
import type { Snapshot } from "./snapshot.ts";
import { policyStatuses } from "./statuses.ts";
import { writeTopology } from "./topology.ts";

const NO_KUADRANT = falseCondition("MissingResource", "kuadrant is not installed, please create resource");

/** How long after an edit of the Limitador a waiting policy is not yet told so. */
const RELOAD_GRACE_MS = 3000;

const gatewaySettings = z.object({ spec: kuadrantSpec.pick({ mtls: true, observability: true }).default({}) });

const settingsOf = memoised((kuadrant: KubeObject) => parseObject(gatewaySettings, kuadrant));

/** Limits and filters first, then the statuses that say how those went. */
export function planRateLimits(snapshot: Snapshot, settings: Settings, now: Date): Plan {
  const kuadrant = activeKuadrant(snapshot.kuadrants);
  if (kuadrant && isPaused(kuadrant)) return { writes: [], warnings: [pauseProblem(kuadrant).message] };
  const graph = buildGraph(snapshot);
  const missing = missingDependency(snapshot.installed);
  const attachment = attachPolicies(snapshot.policies, graph, missing);
  const stored = kuadrant && limitadorOf(kuadrant, snapshot.limitadors);
  const report = (enforced: Enforcement, rollout?: Rollout, others: Write[] = []): Plan => {
    const verdicts = new Map(attachment.accepted.map((policy) => [policy.object, enforced(policy)]));
    const lapses = [...verdicts.values()].filter(
      (verdict) => verdict.status === "False" && verdict.reason !== "Overridden",
    );
    const { lasting, passing } = policyStatuses(verdicts, attachment, now);
    const marks = affectedWrites(graph, attachment, now);
    return {
      writes: [
        ...others,
        ...lasting,
        ...marks,
        ...writeTopology(snapshot, graph, attachment, rollout, settings.OPERATOR_NAMESPACE).map((write) => ({
          ...write,
          quiet: true,
        })),
      ],
      warnings: present([...graph.invalid.values(), snapshot.topology.problem]),
      subject: kuadrant,
      gauges: { policies_not_enforced: lapses.length + attachment.rejected.size },
      followUp(resultOf) {
        // Most waits are over by the next pass, and each policy is then written once, not twice.
        const isUnderWay =
          (Boolean(rollout?.changedLimits.size) && !rollout?.limitsError) ||
          marks.some((write) => resultOf(write).outcome === "configured") ||
          (stored && lastEditOf(stored) > now.getTime() - RELOAD_GRACE_MS);
        return isUnderWay && passing.length > 0
          ? { writes: [], wakeAt: new Date(now.getTime() + RELOAD_GRACE_MS) }
          : { writes: passing };
      },
    };
  };

  // With part of the picture missing or unreadable, every limit and filter stays as it is.
  if (missing) return report(() => missing);
  const parsed = kuadrant && settingsOf(kuadrant);
  if (parsed?.problem) return report(() => falseCondition("Unknown", parsed.problem.message));
  const spec: KuadrantSpec = parsed?.value?.spec ?? {};

  const desired = desiredState(
    { snapshot, graph, attachment: kuadrant && attachment, settings },
    stored && limitadorState(stored),
  );
  const { gateways, limitador } = desired;
  return planRollout(desired, spec, settings, (rollout) => {
    if (!kuadrant) return report(() => NO_KUADRANT, rollout);
    const mesh = mtlsWrites({ kuadrant, spec, snapshot, gateways, limitador });
    return report(enforcement(gateways, limitador, rollout), rollout, mesh);
  });
}
