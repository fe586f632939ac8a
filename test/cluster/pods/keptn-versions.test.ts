// Manifests of Keptn's old API versions, on a cluster that starts with Keptn's own CRDs and then gets Sluice's.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { customResourceDefinitions } from "../../../shared/api/crds.ts";
import { documentsOf, UPSTREAM } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { sluice } from "../../support/command.ts";
import { describeEvent, metric, optedIn, podStates, task, web } from "../../support/gates/keptn.ts";
import { object } from "../../support/objects.ts";

const OURS = customResourceDefinitions().filter(({ spec }) => spec.group.endsWith("keptn.sh"));
const theirs = () =>
  OURS.flatMap(({ metadata }) => documentsOf(readFileSync(join(UPSTREAM, "crds", `${metadata.name}.yaml`), "utf8")));

/** As `kubectl apply` sends it. */
function written(version, reference, spec) {
  const current = object(reference, { spec });
  const manifest = { ...current, apiVersion: current.apiVersion.replace(/v1$/, version) };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(manifest) };
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

const MANIFESTS = [
  written("v1alpha1", "KeptnTaskDefinition shop/script", { function: { inline: { code: "1" } } }),
  written("v1alpha2", "KeptnEvaluationDefinition shop/room", {
    source: "keptn-metric",
    objectives: [{ name: "cpus", query: "cpus", evaluationTarget: ">1" }],
  }),
  written("v1alpha3", "KeptnApp shop/web", {
    version: "1",
    workloads: [{ name: "web", version: "1" }],
    preDeploymentTasks: ["script", "approve"],
    preDeploymentEvaluations: ["room"],
  }),
  written("v1alpha2", "KeptnMetric shop/cpus", metric("cpus").spec),
];

describe.skipIf(!existsSync(UPSTREAM))(`from the CRDs in ${UPSTREAM}`, () =>
  onCluster(
    "old API versions",
    (cluster) => {
      const blockers = () => sluice([`--kubeconfig=${cluster.sandbox.plane.kubeconfig}`, "diff"]).stderr;
      const pods = async () => podStates(await cluster.list("Pod", "shop"));
      const applyManifests = () => Promise.all(MANIFESTS.map((manifest) => cluster.sandbox.apply(manifest)));

      test("checks that Keptn's CRDs drop are named, and run once Sluice's CRDs and the manifests are applied", async () => {
        await applyManifests();
        await expect
          .poll(async () =>
            (await cluster.list("Event", "shop"))
              .map(describeEvent)
              .filter((event) => /ChecksDropped/.test(event))
              .sort(),
          )
          .toEqual([
            expect.stringMatching(
              /^KeptnApp .*preDeploymentTasks \(script, approve\) and spec.preDeploymentEvaluations \(room\)/,
            ),
            expect.stringMatching(/^KeptnTaskDefinition .*spec.function/),
          ]);
        expect(blockers().match(/CustomResourceDefinition \S+ drops the checks/g)).toHaveLength(3);

        await cluster.sandbox.installCrds(OURS);
        expect(blockers().match(/drops the checks|the CRD dropped/g)).toEqual(Array(3).fill("the CRD dropped"));
        // A new schema takes a moment to apply.
        await expect
          .poll(async () => (await applyManifests()).map(({ spec }) => spec))
          .toMatchObject(MANIFESTS.map(({ spec }) => spec));
        expect(blockers()).toBe("");

        await cluster.patch(
          "KeptnMetric shop/cpus",
          { status: metric("cpus", "4").status },
          { subresource: "/status" },
        );
        await cluster.apply(optedIn(), web("1"));
        await expect
          .poll(async () => (await cluster.list("KeptnTask")).map(({ status }) => status?.status))
          .toEqual(["Succeeded"]);
        expect(await pods()).toEqual(["1 held"]);
        await cluster.apply(task("approve"));
        await expect.poll(pods).toEqual(["1 released"]);
        expect((await cluster.list("KeptnEvaluation")).map(({ status }) => status.overallStatus)).toEqual([
          "Succeeded",
        ]);
      });
    },
    { crds: existsSync(UPSTREAM) ? theirs() : [], servesWebhook: true, isLong: true },
  ),
);
