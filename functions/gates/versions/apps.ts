// App discovery: a KeptnAppCreationRequest waits for an app's workloads to appear, and then becomes a KeptnApp.
import { keptnApp, keptnAppCreationRequest, keptnWorkload } from "../../../shared/api/keptn/versions.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { hasLabels, type KubeObject } from "../../../shared/api/object.ts";
import { report, type Steps, together, write } from "../../../shared/engine/steps.ts";
import { create, remove, updateField, type Write } from "../../../shared/kube/writes.ts";
import { groupBy, sortBy } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { readConfig } from "../config.ts";
import { appOf, WITHDRAWN, type Workload } from "../objects.ts";
import { groupPods, type PodGroup } from "../pods/groups.ts";
import type { NamespaceState } from "../state.ts";

const GENERATED = { "app.kubernetes.io/managed-by": "keptn" };
const APP_TYPE = "keptn.sh/app-type";
const SINGLE_SERVICE_TYPE = "single-service";

export function isUsersApp(state: NamespaceState, name: string): boolean {
  const app = state.named(kinds.KeptnApp, name);
  return app !== undefined && !hasLabels(app, GENERATED);
}

/** How an app names one of its workloads. */
export function shortName(app: string, workloadName: string): string {
  return workloadName.startsWith(`${app}-`) ? workloadName.slice(app.length + 1) : workloadName;
}

export function* requestApps(state: NamespaceState): Steps {
  const apps = [...groupBy(groupPods(state), (group) => group.app)].filter(([name]) => isOutOfDate(state, name));
  yield* together(apps.map(([name, groups]) => requestApp(state, name, groups)));
}

export function* requestApp(state: NamespaceState, name: string, groups: PodGroup[]): Steps {
  if (yield* state.get(kinds.KeptnAppCreationRequest, name)) return;
  const annotations = groups.every((group) => group.isSingleService) ? { [APP_TYPE]: SINGLE_SERVICE_TYPE } : undefined;
  const metadata = { namespace: state.namespace, name, annotations };
  yield* write([create({ ...kinds.KeptnAppCreationRequest, metadata, spec: { appName: name } })]);
}

export function* discoveryEnd(state: NamespaceState, request: KubeObject): Steps<Date> {
  const { annotations, creationTimestamp = "" } = request.metadata;
  if (annotations?.[APP_TYPE] === SINGLE_SERVICE_TYPE) return state.now;
  return new Date(Date.parse(creationTimestamp) + (yield* readConfig(state)).discoveryMs);
}

export function* fulfilRequests(state: NamespaceState): Steps {
  yield* together(state.all(keptnAppCreationRequest).map(({ object, spec }) => fulfil(state, object, spec.appName)));
}

function* fulfil(state: NamespaceState, request: KubeObject, name: string): Steps {
  const end = isUsersApp(state, name) ? state.now : yield* discoveryEnd(state, request);
  if (end > state.now) return yield* report({ wakeAt: end });
  if (isOutOfDate(state, name)) yield* write([generateApp(state, request, name)]);
  // The request stays until the stored app is right, so that a failed write is tried again.
  if (!isOutOfDate(state, name)) yield* write([remove(request)]);
}

function generateApp(state: NamespaceState, request: KubeObject, name: string): Write {
  const workloads = workloadsOf(state, name);
  const listed = workloads.map((one) => ({ name: shortName(name, one.name), version: one.spec.version }));
  const spec = { version: appVersionOf(workloads), workloads: listed };
  const app = state.named(kinds.KeptnApp, name);
  if (app) return updateField(app, ["spec"], { ...state.valid(keptnApp, name)?.spec, ...spec });
  const metadata = { namespace: state.namespace, name, labels: GENERATED, annotations: request.metadata.annotations };
  return create({ ...kinds.KeptnApp, metadata, spec: { revision: 1, ...spec } });
}

function workloadsOf(state: NamespaceState, app: string): Workload[] {
  const workloads = state
    .where(keptnWorkload, appOf, app)
    .filter(({ object }) => !object.metadata.annotations?.[WITHDRAWN]);
  return sortBy(workloads, ({ name }) => name);
}

function isOutOfDate(state: NamespaceState, name: string): boolean {
  const workloads = workloadsOf(state, name);
  if (workloads.length === 0 || isUsersApp(state, name)) return false;
  const listed = state.valid(keptnApp, name)?.spec.workloads ?? [];
  const byName = groupBy(listed, (item) => item.name);
  const isListed = (workload: Workload): boolean =>
    byName.get(shortName(name, workload.name))?.some(({ version }) => version === workload.spec.version) ?? false;
  return listed.length !== workloads.length || !workloads.every(isListed);
}

function appVersionOf(workloads: Workload[]): string {
  const [only, ...more] = workloads;
  if (only && more.length === 0) return only.spec.version;
  return sha256(workloads.map(({ name, spec }) => `${name}-${spec.version}`).join("")).slice(0, 10);
}
