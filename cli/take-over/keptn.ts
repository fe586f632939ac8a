// What stands in the way of switching off Keptn in particular.

import * as z from "zod";
import { confinementOf } from "../../functions/gates/inspect.ts";
import { metricsProblem } from "../../functions/metrics/inspect.ts";
import { PRUNED_FIELDS, prunedChecks, wasWrittenInOldVersion } from "../../shared/api/keptn/old-versions.ts";
import { crdNameOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, refTo } from "../../shared/api/object.ts";
import { runningOperator } from "../../shared/engine/old-operators.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { isChosen, type Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import { summarise } from "../../shared/util/format.ts";
import { fieldAt, listAt } from "../../shared/util/json.ts";

const CERTIFICATE_LEASE = "f9d59293.keptn.sh";
const METRICS_SERVICE = "metrics-operator-service";

const describesMetric = z.object({
  object: z.object({ describedObject: z.object({ kind: z.literal(kinds.KeptnMetric.kind) }) }),
});

/** One promise for each check. The metrics-operator may stay if Sluice's own function is switched off. */
export function keptnBlockers(cluster: Reader, settings: Settings): Promise<string[]>[] {
  const each = async (kind: Kind, lineFor: (object: KubeObject) => string | false | undefined): Promise<string[]> =>
    present(((await cluster.list(kind)) ?? []).map(lineFor));
  const always = [
    certificateOperator(cluster),
    ...PRUNED_FIELDS.map(([kind, fields]) => pruning(cluster, kind, fields)),
    ...[kinds.KeptnConfig, kinds.KeptnEvaluationDefinition].map((kind) =>
      each(kind, (object) => {
        const reason = confinementOf(object, settings);
        return reason && `${formatRef(object)}: ${reason}`;
      }),
    ),
  ];
  if (!isChosen(settings, "metrics")) return always;
  return [
    ...always,
    each(kinds.KeptnMetricsProvider, (provider) => {
      const problem = metricsProblem(provider, settings);
      return problem && `the metrics of ${formatRef(provider)} would not be fetched: ${problem.message}`;
    }),
    each(
      kinds.APIService,
      (api) =>
        fieldAt(api, ["spec", "service", "name"]) === METRICS_SERVICE &&
        `${formatRef(api)} is served by metrics-operator. Delete it, or it will hold up the deletion of namespaces`,
    ),
    each(
      kinds.HorizontalPodAutoscaler,
      (scaler) =>
        listAt(scaler, ["spec", "metrics"]).some((metric) => describesMetric.safeParse(metric).success) &&
        `${formatRef(scaler)} scales on a KeptnMetric, and Sluice has no custom metrics API. Give it another adapter`,
    ),
  ];
}

async function certificateOperator(cluster: Reader): Promise<string[]> {
  const running = await runningOperator(cluster, "Keptn's certificate-operator", CERTIFICATE_LEASE);
  return running ? [`${running}. Scale it to zero last, since Keptn's webhooks need its certificates`] : [];
}

async function pruning(cluster: Reader, kind: Kind, fields: readonly string[]): Promise<string[]> {
  const objects = (await cluster.list(kind)) ?? [];
  const lost = present(objects.map(prunedChecks)).map(({ object, message }) => `${formatRef(object)}: ${message}`);
  const old = objects.filter(wasWrittenInOldVersion).map(formatRef);
  const crd = old.length > 0 && (await cluster.get(refTo(kinds.CustomResourceDefinition, undefined, crdNameOf(kind))));
  const stored = listAt(crd, ["spec", "versions"]).find((version) => fieldAt(version, ["storage"]));
  const known = fieldAt(stored, ["schema", "openAPIV3Schema", "properties", "spec", "properties"]);
  if (!crd || fields.every((field) => fieldAt(known, [field]))) return lost;
  const remedy = "Stop Keptn, apply `sluice crds`, and then apply their manifests again";
  return [
    `${formatRef(crd)} drops the checks of old API versions, in which these were written: ${summarise(old)}. ${remedy}`,
    ...lost,
  ];
}
