// Keptn's workloads and apps, and the versions of both.
import * as z from "zod";
import { AGE, type Column, type Definition, define, textColumns } from "../definition.ts";
import { int64, text } from "../fields.ts";
import { kinds } from "../kinds.ts";
import { duration, names, OLDER_VERSIONS, state, textMap, time, unusedStatus } from "./fields.ts";

const checkLists = {
  preDeploymentTasks: names,
  preDeploymentEvaluations: names,
  postDeploymentTasks: names,
  postDeploymentEvaluations: names,
};

const checkItem = z.object({ definitionName: text, name: text, status: state, startTime: time, endTime: time });
const checkItems = z.array(checkItem).optional();

/** An app version's items in `v1alpha1`. They are stored, but nothing reads the other names. */
const oldTaskItems = z.array(checkItem.extend({ taskDefinitionName: text, taskName: text })).optional();
const oldEvaluationItems = z
  .array(checkItem.extend({ evaluationDefinitionName: text, evaluationName: text }))
  .optional();

const versionStatus = z.object({
  status: state,
  currentPhase: text,
  startTime: time,
  endTime: time,
  phaseTraceIDs: z.record(z.string(), z.record(z.string(), z.string())).optional(),
  preDeploymentStatus: state,
  preDeploymentTaskStatus: checkItems,
  preDeploymentEvaluationStatus: state,
  preDeploymentEvaluationTaskStatus: checkItems,
  postDeploymentStatus: state,
  postDeploymentTaskStatus: checkItems,
  postDeploymentEvaluationStatus: state,
  postDeploymentEvaluationTaskStatus: checkItems,
});

const workloadSpec = z.object({
  app: z.string(),
  version: z.string(),
  resourceReference: z.object({ uid: z.string(), kind: z.string(), name: z.string() }),
  ...checkLists,
  metadata: textMap,
});

const workloadReference = z.object({ name: z.string(), version: z.string() });
const appSpec = z.object({
  version: z.string(),
  revision: int64.default(1),
  workloads: z.array(workloadReference).optional(),
  // Up to `v1alpha3`, an app has the lists that are now its KeptnAppContext's.
  ...checkLists,
});
const appContextSpec = z.object({ ...checkLists, metadata: textMap, promotionTasks: names, spanLinks: names });
const lineage = { previousVersion: text, traceId: textMap };

export type WorkloadSpec = z.infer<typeof workloadSpec>;
export type WorkloadReference = z.infer<typeof workloadReference>;
export type CheckItem = z.infer<typeof checkItem>;

/** `deployment` is the field for the phase between the checks. */
function phaseColumns(deployment: string, ...later: string[]): Column[] {
  const checks = (when: string): string[] => [`${when}DeploymentStatus`, `${when}DeploymentEvaluationStatus`];
  const fields = [...checks("pre"), deployment, ...checks("post"), ...later];
  const paths = fields.map((field) => [field.charAt(0).toUpperCase() + field.slice(1), `.status.${field}`]);
  return [...textColumns({ Phase: ".status.currentPhase" }), ...textColumns(Object.fromEntries(paths), 1)];
}

export const keptnWorkload = define({
  kind: kinds.KeptnWorkload,
  description: "A workload, as its most recent pod declares it.",
  olderVersions: OLDER_VERSIONS,
  spec: workloadSpec,
  status: z.object({ currentVersion: text }),
  columns: textColumns({ AppName: ".spec.app", Version: ".spec.version" }),
});

export const keptnWorkloadVersion = define({
  kind: kinds.KeptnWorkloadVersion,
  description: "The checks of one version of a workload, and the result that releases its pods.",
  olderVersions: ["v1alpha4", "v1beta1"],
  spec: workloadSpec.extend({ workloadName: z.string(), ...lineage }),
  status: versionStatus.extend({ deploymentStatus: state, deploymentStartTime: time, appContextMetadata: textMap }),
  shortNames: ["kwv"],
  columns: [
    ...textColumns({ AppName: ".spec.app", WorkloadName: ".spec.workloadName", WorkloadVersion: ".spec.version" }),
    ...phaseColumns("deploymentStatus"),
  ],
});

export const keptnAppCreationRequest = define({
  kind: kinds.KeptnAppCreationRequest,
  description: "Asks for a KeptnApp to be made from its workloads, once they have had time to appear.",
  olderVersions: ["v1alpha3", "v1beta1"],
  spec: z.object({ appName: z.string() }),
  status: unusedStatus,
});

export const keptnApp = define({
  kind: kinds.KeptnApp,
  description: "The versions of the workloads that are deployed together.",
  olderVersions: OLDER_VERSIONS,
  spec: appSpec,
  status: z.object({ currentVersion: text }),
  columns: [...textColumns({ Version: ".spec.version" }), AGE],
});

export const keptnAppContext = define({
  kind: kinds.KeptnAppContext,
  description: "The checks and metadata of the KeptnApp of the same name.",
  olderVersions: ["v1beta1"],
  spec: appContextSpec,
  status: z.object({ status: text }),
});

export const keptnAppVersion = define({
  kind: kinds.KeptnAppVersion,
  description: "The checks of one generation of a KeptnApp.",
  olderVersions: OLDER_VERSIONS,
  spec: z.object({ ...appSpec.shape, ...appContextSpec.shape, appName: z.string(), ...lineage }),
  status: versionStatus.extend({
    preDeploymentTaskStatus: oldTaskItems,
    preDeploymentEvaluationTaskStatus: oldEvaluationItems,
    postDeploymentTaskStatus: oldTaskItems,
    postDeploymentEvaluationTaskStatus: oldEvaluationItems,
    workloadOverallStatus: state,
    workloadStatus: z.array(z.object({ workload: workloadReference.optional(), status: state })).optional(),
    promotionStatus: state,
    promotionTaskStatus: checkItems,
  }),
  shortNames: ["kav"],
  columns: [
    ...textColumns({ AppName: ".spec.appName", Version: ".spec.version" }),
    ...phaseColumns("workloadOverallStatus", "promotionStatus"),
  ],
});

export const keptnConfig = define({
  kind: kinds.KeptnConfig,
  description: "Options of the deployment checks, for the whole cluster.",
  spec: z.object({
    blockDeployment: z.boolean().default(true),
    observabilityTimeout: duration.default("5m"),
    keptnAppCreationRequestTimeoutSeconds: int64.default(30),
    OTelCollectorUrl: text,
    cloudEventsEndpoint: text,
    restApiEnabled: z.boolean().default(false),
  }),
  status: unusedStatus,
});

export const definitions: Definition[] = [
  keptnWorkload,
  keptnWorkloadVersion,
  keptnAppCreationRequest,
  keptnApp,
  keptnAppContext,
  keptnAppVersion,
  keptnConfig,
];
