// Which phases each kind of version has, and when it may begin them.
import { keptnAppVersion, keptnWorkloadVersion } from "../../shared/api/keptn/versions.ts";
import { appVersionFor } from "./app-versions.ts";
import { evaluations, type Subject, tasks } from "./check-kinds.ts";
import { checkPhase } from "./check-phase.ts";
import { assessPods, assessWorkloads } from "./deploy-phases.ts";
import { advance, type Course, type Phase } from "./phase-machine.ts";
import { type AppVersion, hasPassedPreChecks, isFinished, type Version, type WorkloadVersion } from "./states.ts";
import type { Step } from "./steps.ts";
import type { World } from "./world.ts";

/** Most versions have ended with all their checks, and need no look. */
function isOpen({ status }: Version): boolean {
  const items = Object.values(status ?? {}).flatMap((field) => (Array.isArray(field) ? field : []));
  return !isFinished(status?.status) || items.some((item) => !isFinished(item.status));
}

export function advanceApps(world: World): Step[] {
  return world
    .all(keptnAppVersion)
    .filter(isOpen)
    .flatMap((version) => advance(appCourse(world, version), world.now));
}

export function advanceWorkloads(world: World): Step[] {
  return world
    .all(keptnWorkloadVersion)
    .filter(isOpen)
    .flatMap((version) => {
      const course = workloadCourse(world, version);
      return course ? advance(course, world.now) : [];
    });
}

/** Undefined while it waits for its app. */
export function workloadCourse(world: World, version: WorkloadVersion): Course | undefined {
  const { spec, status } = version;
  let appContextMetadata = status?.appContextMetadata;
  if (!status?.currentPhase) {
    const appVersion = appVersionFor(world, spec);
    if (!appVersion || !hasPassedPreChecks(appVersion)) return undefined;
    appContextMetadata = appVersion.spec.metadata;
  }
  const metadata = { ...appContextMetadata, ...spec.metadata };
  const subject = {
    workloadName: spec.workloadName,
    appName: spec.app,
    appVersion: "",
    workloadVersion: spec.version,
    objectType: "Workload",
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
  };
  const phases = [
    ...checksAt("pre", world, version, subject),
    { name: "WorkloadDeploy", stateField: "deploymentStatus", assess: () => assessPods(world, version) },
    ...checksAt("post", world, version, subject),
  ];
  return { version, level: "Workload", phases, startFields: { appContextMetadata } };
}

export function appCourse(world: World, version: AppVersion): Course {
  const { spec, status } = version;
  const { appName, metadata } = spec;
  const subject = {
    workloadName: "",
    appName,
    appVersion: spec.version,
    workloadVersion: "",
    objectType: "App",
    metadata,
  };
  const promotion = checkPhase(world, version, subject, {
    name: "PromotionTasks",
    stateField: "promotionStatus",
    itemsField: "promotionTaskStatus",
    checks: tasks,
    checkType: "promotion",
    definitions: spec.promotionTasks,
    items: status?.promotionTaskStatus,
  });
  const phases = [
    ...checksAt("pre", world, version, subject),
    { name: "AppDeploy", stateField: "workloadOverallStatus", assess: () => assessWorkloads(world, version) },
    ...checksAt("post", world, version, subject),
    { ...promotion, off: !world.settings.PROMOTION_TASKS_ENABLED },
  ];
  return { version, level: "App", phases };
}

function checksAt(when: "pre" | "post", world: World, version: Version, subject: Subject): Phase[] {
  const { spec, status } = version;
  const prefix = `${subject.objectType}${when === "pre" ? "Pre" : "Post"}Deploy`;
  return [
    checkPhase(world, version, subject, {
      name: `${prefix}Tasks`,
      stateField: `${when}DeploymentStatus`,
      itemsField: `${when}DeploymentTaskStatus`,
      checks: tasks,
      checkType: when,
      definitions: spec[`${when}DeploymentTasks`],
      items: status?.[`${when}DeploymentTaskStatus`],
    }),
    checkPhase(world, version, subject, {
      name: `${prefix}Evaluations`,
      stateField: `${when}DeploymentEvaluationStatus`,
      itemsField: `${when}DeploymentEvaluationTaskStatus`,
      checks: evaluations,
      checkType: `${when}-eval`,
      definitions: spec[`${when}DeploymentEvaluations`],
      items: status?.[`${when}DeploymentEvaluationTaskStatus`],
    }),
  ];
}
