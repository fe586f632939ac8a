// App discovery: a request stands while an app's workloads appear, and then becomes a KeptnApp.
import { keptnApp, keptnAppCreationRequest, keptnWorkload } from "../../shared/api/keptn/versions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { hasLabels, type KubeObject } from "../../shared/api/object.ts";
import { create, remove, updateField } from "../../shared/kube/writes.ts";
import { compareText, groupBy } from "../../shared/util/collections.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { optionsOf } from "./options.ts";
import { cohortsOf, isSingleService } from "./pods.ts";
import type { Workload } from "./states.ts";
import type { Step } from "./steps.ts";
import { byApp, parseAs, type World } from "./world.ts";

const GENERATED = { "app.kubernetes.io/managed-by": "keptn" };
const APP_TYPE = "keptn.sh/app-type";
const SINGLE_SERVICE = "single-service";

export function isUsersApp(world: World, name: string): boolean {
  const app = world.get(kinds.KeptnApp, name);
  return app !== undefined && !hasLabels(app, GENERATED);
}

/** How an app names one of its workloads. */
export function shortName(app: string, workloadName: string): string {
  return workloadName.startsWith(`${app}-`) ? workloadName.slice(app.length + 1) : workloadName;
}

export function requestApps(world: World): Step[] {
  return [...groupBy(cohortsOf(world), (cohort) => cohort.app)].flatMap(([appName, cohorts]) => {
    if (!isOutOfDate(world, appName) || world.get(kinds.KeptnAppCreationRequest, appName)) return [];
    const annotations = cohorts.every(({ newest }) => isSingleService(newest))
      ? { [APP_TYPE]: SINGLE_SERVICE }
      : undefined;
    const metadata = { namespace: world.namespace, name: appName, annotations };
    return create({ ...kinds.KeptnAppCreationRequest, metadata, spec: { appName } });
  });
}

export function discoveryEnd(world: World, request: KubeObject): Date {
  const { annotations, creationTimestamp = "" } = request.metadata;
  if (annotations?.[APP_TYPE] === SINGLE_SERVICE) return world.now;
  return new Date(Date.parse(creationTimestamp) + optionsOf(world).discoveryMs);
}

export function fulfilRequests(world: World): Step[] {
  return world.all(keptnAppCreationRequest).map(({ object: request, spec: { appName: name } }) => {
    if (isUsersApp(world, name)) return remove(request);
    const end = discoveryEnd(world, request);
    if (end > world.now) return end;
    if (!isOutOfDate(world, name)) return remove(request);

    const workloads = workloadsOf(world, name);
    const spec = {
      version: appVersionOf(workloads),
      workloads: workloads.map((workload) => ({
        name: shortName(name, workload.name),
        version: workload.spec.version,
      })),
    };
    const app = world.get(kinds.KeptnApp, name);
    if (app) return updateField(app, ["spec"], { revision: parseAs(keptnApp, app).value?.spec.revision, ...spec });
    const metadata = { namespace: world.namespace, name, labels: GENERATED, annotations: request.metadata.annotations };
    return create({ ...kinds.KeptnApp, metadata, spec: { revision: 1, ...spec } });
  });
}

function workloadsOf(world: World, app: string): Workload[] {
  return world.where(keptnWorkload, byApp, app).sort((left, right) => compareText(left.name, right.name));
}

function isOutOfDate(world: World, name: string): boolean {
  const workloads = workloadsOf(world, name);
  if (workloads.length === 0 || isUsersApp(world, name)) return false;
  const app = world.get(kinds.KeptnApp, name);
  const listed = (app && parseAs(keptnApp, app).value?.spec.workloads) ?? [];
  const isListed = (workload: Workload): boolean =>
    listed.some((item) => item.name === shortName(name, workload.name) && item.version === workload.spec.version);
  return listed.length !== workloads.length || !workloads.every(isListed);
}

function appVersionOf(workloads: Workload[]): string {
  const [only, ...more] = workloads;
  if (only && more.length === 0) return only.spec.version;
  return sha256(workloads.map(({ name, spec }) => `${name}-${spec.version}`).join("")).slice(0, 10);
}
