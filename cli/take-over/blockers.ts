// What stands in the way of taking a cluster over from the Go operators.

import pMap from "p-map";
import * as z from "zod";
import { podSchema, reviewFlags } from "../../functions/admission/inspect.ts";
import { type Decisions, takeOverProblems } from "../../functions/data-plane/inspect.ts";
import { definitions } from "../../shared/api/crds.ts";
import { crdNameOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { controllerOf, formatRef, type KubeObject, refTo } from "../../shared/api/object.ts";
import { readableItems } from "../../shared/api/parse.ts";
import {
  isKindOfOldOperator,
  OLD_OPERATORS,
  operatorNamespaces,
  runningOperator,
} from "../../shared/engine/old-operators.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { listAll, METADATA_LIST } from "../../shared/kube/requests.ts";
import type { ListenerPolicyKind } from "../../shared/listener-policies/inspect.ts";
import { isChosen, type Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { fieldAt, listAt } from "../../shared/util/json.ts";
import { LISTENER_POLICY_KINDS } from "../preview/policies.ts";
import { keptnBlockers } from "./keptn.ts";
import { networkBlockers } from "./network.ts";

const THEIR_WEBHOOKS = /keptn(?!metric)|openfeature|featureflag/;
const METRICS_WEBHOOKS = /keptnmetric|^vanalysis(definition)?\.kb\.io$/;
const POD_MAKERS = [kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.Rollout, kinds.Job, kinds.CronJob];

const webhookList = readableItems(z.object({ name: z.string() }));
const crdSchema = z.object({
  spec: z.object({
    group: z.string(),
    names: z.object({ kind: z.string(), plural: z.string() }),
    versions: z.array(z.object({ name: z.string(), storage: z.boolean() })),
    conversion: z.object({ strategy: z.string() }).optional(),
  }),
});

/** A check that cannot be made is listed too, and stops no other. */
export async function blockersOf(connection: Connection, decisions: Decisions, settings: Settings): Promise<string[]> {
  const cluster = new ApiClient(connection);
  // Keptn's metrics-operator may stay, with its webhooks and kinds, if Sluice's own function is switched off.
  const fillsMetrics = isChosen(settings, "metrics");
  const operators = Object.entries(OLD_OPERATORS).filter(([name]) => fillsMetrics || name !== "metrics-operator");
  const webhooks = present([THEIR_WEBHOOKS, fillsMetrics && METRICS_WEBHOOKS]);
  const found = await Promise.allSettled([
    ...operators.map(async ([operator, lease]) => {
      const running = await runningOperator(cluster, operator, lease);
      const isAwaited = running && (await runningOperator(cluster, operator, lease, operatorNamespaces(settings)));
      const warning = isAwaited
        ? ""
        : ". Sluice waits for it only if SLUICE_OLD_OPERATOR_NAMESPACES lists its namespace";
      return running ? [`${running}. Scale it to zero${warning}`] : [];
    }),
    takeOverProblems(decisions).map(({ message }) => message),
    oldWebhooks(cluster, kinds.MutatingWebhookConfiguration, webhooks),
    oldWebhooks(cluster, kinds.ValidatingWebhookConfiguration, webhooks),
    theirKinds(connection, cluster, fillsMetrics),
    ...LISTENER_POLICY_KINDS.map((kind) => leftOut(kind, cluster, settings)),
    flagReaders(cluster),
    networkBlockers(cluster, decisions.kuadrant, settings),
    ...keptnBlockers(cluster, settings),
    ...POD_MAKERS.map(async (kind) =>
      (
        await pMap((await cluster.list(kind)) ?? [], (one) => flagProblem(one, cluster, settings), { concurrency: 8 })
      ).flat(),
    ),
  ]);
  return found.flatMap((result) =>
    result.status === "fulfilled" ? result.value : `not checked: ${messageOf(result.reason)}`,
  );
}

/** kuadrant-operator cannot be kept running for these alone. */
async function leftOut(
  { name, policyKind }: ListenerPolicyKind,
  cluster: Reader,
  settings: Settings,
): Promise<string[]> {
  if (isChosen(settings, name) || !isChosen(settings, "kuadrant", "rate-limits")) return [];
  const [first] = (await cluster.list(policyKind, { firstOnly: true })) ?? [];
  return first ? [`nothing would serve ${formatRef(first)}. Add ${name} to SLUICE_FUNCTIONS`] : [];
}

/** The OpenFeature Operator adds the service account of each flagd to this. */
async function flagReaders(cluster: Reader): Promise<string[]> {
  const binding = await cluster.get(
    refTo(kinds.ClusterRoleBinding, undefined, "open-feature-operator-flagd-kubernetes-sync"),
  );
  const isTenants = (subject: unknown): boolean =>
    !String(fieldAt(subject, ["name"])).startsWith("open-feature-operator-");
  if (!binding || !listAt(binding, ["subjects"]).some(isTenants)) return [];
  return [
    `${formatRef(binding)} lets pods read the flags of every namespace. Once Sluice runs, remove their service accounts from it`,
  ];
}

async function oldWebhooks(cluster: Reader, kind: Kind, patterns: RegExp[]): Promise<string[]> {
  return ((await cluster.list(kind)) ?? []).flatMap((registration) => {
    const theirs = webhookList
      .parse(registration.webhooks)
      .filter(({ name }) => patterns.some((one) => one.test(name)));
    const names = theirs.map(({ name }) => name).join(", ");
    return names ? `${formatRef(registration)} calls the old operator (${names}). Delete it` : [];
  });
}

async function theirKinds(connection: Connection, cluster: Reader, fillsMetrics: boolean): Promise<string[]> {
  const crds = (await cluster.list(kinds.CustomResourceDefinition)) ?? [];
  const found = crds.map(async (crd) => {
    const { group, names, versions, conversion } = crdSchema.parse(crd).spec;
    if (!isKindOfOldOperator(group, names.kind) || (group.startsWith("metrics.") && !fillsMetrics)) return [];
    // It needs no operator. Deleting it, as the line below would suggest, deletes the operators that must stay.
    if (names.kind === "KuadrantControlPlane") return [];
    const converts = conversion?.strategy === "Webhook";
    const isServed = definitions.some(({ kind }) => crdNameOf(kind) === crd.metadata.name);
    const path = `/apis/${group}/${versions.find(({ storage }) => storage)?.name}/${names.plural}`;
    const listed = (): Promise<string[]> =>
      listAll(connection, { path, accept: METADATA_LIST }, ({ metadata }) => formatRef({ ...names, metadata }))
        .then((listing) => listing?.items ?? [])
        .catch((error) => [`${names.kind} (not checked: ${messageOf(error)})`]);
    const [first, ...more] = isServed ? [] : await listed();
    return present([
      converts &&
        `${formatRef(crd)} converts its versions through the old operator. Set its spec.conversion.strategy to None`,
      first && `Sluice does not serve ${first}${more.length > 0 ? `, nor ${more.length} more of its kind` : ""}`,
    ]);
  });
  return (await Promise.all(found)).flat();
}

async function flagProblem(workload: KubeObject, cluster: Reader, settings: Settings): Promise<string[]> {
  const parent = fieldAt(workload, ["spec", "jobTemplate"]) ?? workload;
  const template = podSchema.safeParse(fieldAt(parent, ["spec", "template"])).data;
  if (!template || controllerOf(workload)?.kind === kinds.CronJob.kind) return [];
  const flags = await reviewFlags(template, workload.metadata.namespace ?? "", cluster, settings);
  return flags ? [`the pods of ${formatRef(workload)} would be refused: ${flags.message}`] : [];
}
