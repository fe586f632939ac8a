import * as z from "zod";
import { fails, holds, type Verdict } from "../../shared/api/conditions.ts";
import { type KuadrantSpec, kuadrantSpec } from "../../shared/api/kuadrant.ts";
import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { present } from "../../shared/collections.ts";
import { type Plan, reportStatus, type Write } from "../../shared/engine/plan.ts";
import { activeKuadrant, limitadorOf, missingDependency } from "../../shared/kuadrant-installation.ts";
import { parseObject } from "../../shared/parse.ts";
import { isPaused, pauseMessage } from "../../shared/pause.ts";
import type { Settings } from "../../shared/settings.ts";
import { affectedWrites } from "./affected.ts";
import { type Attachment, attachPolicies } from "./attachment.ts";
import { desiredState } from "./desired-state.ts";
import { type Enforcement, enforcement } from "./enforcement.ts";
import { buildGraph } from "./graph.ts";
import { limitadorState } from "./limitador-state.ts";
import { mtlsWrites } from "./mtls.ts";
import { planRollout, type Rollout } from "./rollout.ts";
import type { Snapshot } from "./snapshot.ts";
import { writeTopology } from "./topology.ts";

const NO_KUADRANT = fails("MissingResource", "kuadrant is not installed, please create resource");

const gatewaySettings = z.object({ spec: kuadrantSpec.pick({ mtls: true, observability: true }).default({}) });

/** Limits and filters first, then the statuses that say how those went. */
export function planRateLimits(snapshot: Snapshot, settings: Settings, now: Date): Plan {
  const kuadrant = activeKuadrant(snapshot.kuadrants);
  if (kuadrant && isPaused(kuadrant)) return { writes: [], warnings: [pauseMessage(kuadrant)] };
  const graph = buildGraph(snapshot);
  const missing = missingDependency(snapshot.installed);
  const attachment = attachPolicies(snapshot.policies, graph, missing);
  const report = (enforced: Enforcement, rollout?: Rollout, others: Write[] = []): Plan => {
    const verdicts = new Map(attachment.accepted.map((policy) => [policy.object, enforced(policy)]));
    const lapses = [...verdicts.values()].filter((verdict) => !verdict.holds && verdict.reason !== "Overridden");
    return {
      writes: [
        ...others,
        ...policyStatuses(verdicts, attachment, now),
        ...affectedWrites(graph, attachment, now),
        ...writeTopology(snapshot, graph, attachment, rollout, settings.OPERATOR_NAMESPACE).map((write) => ({
          ...write,
          quiet: true,
        })),
      ],
      warnings: present([...graph.invalid.values(), snapshot.topology.problem]),
      subject: kuadrant,
      gauges: { policies_not_enforced: lapses.length + attachment.rejected.size },
    };
  };

  // With part of the picture missing or unreadable, every limit and filter stays as it is.
  if (missing) return report(() => missing);
  const parsed = kuadrant && parseObject(gatewaySettings, kuadrant);
  if (parsed?.problem) return report(() => fails("Unknown", parsed.problem));
  const spec: KuadrantSpec = parsed?.value?.spec ?? {};

  const stored = kuadrant && limitadorOf(kuadrant, snapshot.limitadors);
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

function policyStatuses(verdicts: Map<KubeObject, Verdict>, { rejected }: Attachment, now: Date): Write[] {
  const statusOf = (policy: KubeObject, Accepted: Verdict, Enforced?: Verdict): Write[] =>
    isTerminating(policy) ? [] : [reportStatus(policy, { Accepted, Enforced }, now)];
  return [
    ...[...verdicts].flatMap(([policy, verdict]) =>
      statusOf(policy, holds("Accepted", `${policy.kind} has been accepted`), verdict),
    ),
    ...[...rejected].flatMap(([policy, verdict]) => statusOf(policy, verdict)),
  ];
}
