// Says of every pod that is still gated what it waits for.
import { GATE } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { timestamp } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { appVersionFor } from "./app-versions.ts";
import { discoveryEnd, shortName } from "./apps.ts";
import { appCourse, workloadCourse } from "./courses.ts";
import type { Course } from "./phase-machine.ts";
import { type Cohort, cohortsOf, declarationOf, declaredBy, gatedPods, isGated } from "./pods.ts";
import { hasPassedPreChecks } from "./states.ts";
import { inform, type Step, warn } from "./steps.ts";
import type { World } from "./world.ts";

/** A rollout of hundreds must not cost an Event a pod. Their version has one too. */
const PODS_TOLD = 3;

interface Hold {
  message: string;
  stuck?: boolean;
  jobs?: string[];
}

export function explainHolds(world: World): Step[] {
  const nameless = gatedPods(world).filter((pod) => !declarationOf(pod));
  const advice = `the pod has the gate ${GATE} but names no workload and version: delete it, or remove the gate`;
  return [
    ...nameless.map((pod) => warn(pod, "Held", advice)),
    ...cohortsOf(world).flatMap((cohort) => {
      const { message, stuck } = standingOf(world, cohort);
      const told = present([cohort.stored?.object, ...cohort.pods.slice(0, PODS_TOLD)]);
      return told.map((object) => (stuck ? warn : inform)(object, "Held", message));
    }),
  ];
}

export function standingOf(world: World, cohort: Cohort): Hold {
  const { stored, app, workloadName, version } = cohort;
  if (!stored) {
    const why = declaredBy(cohort) ? "it cannot be made yet" : "a pod without an owner cannot start one";
    return { message: `version ${version} of ${workloadName} has no KeptnWorkloadVersion, and ${why}`, stuck: true };
  }
  if (hasPassedPreChecks(stored) && cohort.pods.some(isGated)) {
    return { message: "the checks have passed, but Sluice has not been able to remove the gate", stuck: true };
  }
  const course = workloadCourse(world, stored);
  if (course) return holdIn(course);

  const appVersion = appVersionFor(world, cohort);
  if (appVersion) return holdIn(appCourse(world, appVersion));
  const request = world.get(kinds.KeptnAppCreationRequest, app);
  const end = request && discoveryEnd(world, request);
  if (end && end > world.now) return { message: `waits until ${timestamp(end)} for the other workloads of app ${app}` };
  return { message: `no version of KeptnApp ${app} lists ${shortName(app, workloadName)} at ${version}`, stuck: true };
}

function holdIn({ version: { object, name, status }, phases }: Course): Hold {
  const subject = `${object.kind} ${name}`;
  if (status?.status === "Succeeded") return { message: `${subject} has passed every phase` };
  const phase = phases.find((candidate) => candidate.name === status?.currentPhase);
  if (!phase) return { message: `${subject} has not begun its checks`, stuck: true };
  const { detail, stuck, jobs } = phase.assess();
  if (status?.status !== "Failed") return { message: `${subject} waits in ${phase.name}: ${detail}`, stuck, jobs };
  return {
    message: `${subject} failed in ${phase.name}: ${detail}. Deploy a new version, or delete it to try again`,
    stuck: true,
    jobs,
  };
}
