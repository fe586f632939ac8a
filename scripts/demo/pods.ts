// The last part of the demo: deployment checks and feature flags.
import { podSchema } from "../../functions/admission/inspect.ts";
import { keptnValue } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { fieldAt, withField } from "../../shared/util/json.ts";
import { until } from "../sandbox/processes.ts";
import type { DemoCluster } from "./cluster.ts";

const CHECKED = "payments";
const NEXT_VERSION = {
  "keptn.sh/workload": "checkout",
  "keptn.sh/version": "1.1",
  "keptn.sh/pre-deployment-tasks": "schema-is-migrated, change-is-approved",
};

async function stateOf(reader: Reader, version: string): Promise<"held" | "released" | undefined> {
  const pods = (await reader.list(kinds.Pod, { namespace: CHECKED })) ?? [];
  const pod = pods.find(({ metadata }) => keptnValue(metadata, "version") === version);
  return pod && (fieldAt(pod, ["spec", "schedulingGates"]) ? "held" : "released");
}

async function warningOnPod(reader: Reader): Promise<unknown> {
  const fields = { type: "Warning", reason: "Held", "involvedObject.kind": "Pod" };
  return (await reader.list(kinds.Event, { namespace: CHECKED, fields }))?.[0]?.message;
}

export async function showChecksAndFlags({ reader, apply }: DemoCluster, examples: KubeObject[]): Promise<void> {
  const deployment = examples.find(({ kind, metadata }) => kind === "Deployment" && metadata.namespace === CHECKED);
  if (!deployment) throw new Error(`examples/ has no Deployment in ${CHECKED}`);
  await until("version 1.0 to be released", async () => (await stateOf(reader, "1.0")) === "released");
  console.log("\nThe check of checkout 1.0 has passed, and its pod is released. Deploying 1.1, whose check fails");
  await apply([withField(deployment, ["spec", "template", "metadata", "annotations"], NEXT_VERSION)]);
  console.log(`  ${await until("the check to fail", () => warningOnPod(reader))}`);
  console.log(`  The pod of 1.1 is ${await stateOf(reader, "1.1")}.`);

  const namespace = "catalog";
  const pod = await until("a pod with flags", async () =>
    (await reader.list(kinds.Pod, { namespace }))?.find(({ metadata }) => metadata.name.startsWith("search-")),
  );
  console.log("\nThe pod of catalog/search was given");
  for (const { name, value } of podSchema.parse(pod).spec.containers[0]?.env ?? []) console.log(`  ${name}=${value}`);
}
