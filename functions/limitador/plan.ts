import { type DesiredCondition, fails } from "../../shared/api/conditions.ts";
import { serverName } from "../../shared/api/kuadrant/limitador.ts";
import { errorsOf, type Plan, reportStatus } from "../../shared/engine/plan.ts";
import { isPaused, planPause } from "../../shared/kuadrant/pause.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { nextPoll } from "../../shared/util/backoff.ts";
import { present } from "../../shared/util/collections.ts";
import { summarise } from "../../shared/util/errors.ts";
import { applyConfigMap } from "./config-map.ts";
import { applyDeployment } from "./deployment.ts";
import { writeDisruptionBudget } from "./disruption-budget.ts";
import { ineffectiveLimits } from "./limit-checks.ts";
import { annotatePods } from "./pods.ts";
import { notReconciled, readiness } from "./readiness.ts";
import { portsOf, type Server, type Snapshot } from "./server.ts";
import { applyService } from "./service.ts";
import { LIMITS_LOADED, proofOf, QUESTION_GAP_MS, waitedMsOf } from "./verification.ts";
import { planVolumeClaim, removeUnusedClaim } from "./volume-claim.ts";

/** Secrets cannot be watched without the right to read them all. */
const SECRET_POLL_MS = 3000;

export function planLimitador(snapshot: Snapshot, settings: Settings, now: Date): Plan {
  if (isPaused(snapshot.limitador)) return planPause(snapshot.limitador, now);
  const { value: spec, problem } = snapshot.spec;
  if (spec) return planServer({ ...snapshot, spec }, settings, now);
  return { writes: [reportStatus(snapshot.limitador, { Ready: notReconciled([problem]), Paused: undefined }, now)] };
}

/** Objects, then pods, then status. A step that fails holds up only what depends on it. */
function planServer(server: Server, settings: Settings, now: Date): Plan {
  const { limitador, spec, secretProblem } = server;
  const file = applyConfigMap(server, settings.SLUICE_VERIFY_LIMITS);
  const claim = planVolumeClaim(server);
  const deploymentWrite = secretProblem ? undefined : applyDeployment(server, settings);
  const essential = present([file.value, deploymentWrite, applyService(server), writeDisruptionBudget(server)]);
  // A claim that cannot grow still serves, so that failure leaves Ready alone.
  const [creation, resize] = server.volumeClaim ? [undefined, claim.write] : [claim.write, undefined];

  return {
    writes: present([...essential, claim.write]),
    subject: limitador,
    wakeAt: secretProblem ? new Date(now.getTime() + SECRET_POLL_MS) : undefined,
    followUp(resultOf) {
      const configMap = file.value ? resultOf(file.value).object : server.configMap;
      const deployment = deploymentWrite ? resultOf(deploymentWrite).object : server.deployment;
      const annotations = configMap ? annotatePods(server.pods, configMap) : [];
      const removal = removeUnusedClaim(server, deployment);
      const problems = [...present([file.problem, secretProblem]), ...errorsOf([...essential, creation], resultOf)];
      const storageProblems = [...claim.problems, ...errorsOf([resize], resultOf)];

      return {
        writes: present([...annotations, removal]),
        followUp(resultOf) {
          const waitedMs = waitedMsOf(limitador, now);
          const proof = settings.SLUICE_VERIFY_LIMITS
            ? proofOf(spec.limits ?? [], server.answers, waitedMs)
            : undefined;
          const verdicts = {
            Paused: undefined,
            Ready: readiness([...problems, ...errorsOf(annotations, resultOf)], deployment),
            LimitsEffective: warning("NeverEnforced", file.value ? ineffectiveLimits(spec.limits ?? []) : []),
            StorageApplied: warning("ClaimDiffers", [...storageProblems, ...errorsOf([removal], resultOf)]),
            [LIMITS_LOADED]: proof,
          };
          const { namespace, name } = limitador.metadata;
          const host = `${serverName(name)}.${namespace}.svc.${settings.SLUICE_CLUSTER_DOMAIN}`;
          return {
            writes: [reportStatus(limitador, verdicts, now, { service: { host, ports: portsOf(spec) } })],
            wakeAt:
              proof?.holds === false && server.answers?.length !== 0
                ? nextPoll(now, waitedMs, QUESTION_GAP_MS)
                : undefined,
          };
        },
      };
    },
  };
}

/** A condition that is there only while something is wrong. */
function warning(reason: string, problems: string[]): DesiredCondition | undefined {
  return problems.length > 0 ? fails(reason, summarise(problems)) : undefined;
}
