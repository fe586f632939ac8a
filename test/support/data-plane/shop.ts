// The work that every way of deploying Sluice has to get through.
import { expect } from "vitest";
import { evaluation, metric, optedIn, podStates, task, web } from "../gates/keptn.ts";
import { gateway, istioClass, kuadrant, limit, policy, route } from "../objects.ts";

export const shopPolicy = (count) => policy("p", "Gateway gw", { limits: { l: limit(count) } });

export async function openShop(cluster) {
  await cluster.apply(kuadrant(), istioClass(), gateway(), route("a"), shopPolicy(1));
  await expectInForce(cluster, 1);
}

/** The policy is enforced, the limits file has its count, and every pod has been told. */
export function expectInForce(cluster, count) {
  const state = async () => {
    const file = await cluster.get("ConfigMap kuadrant-system/limitador-limits-config-limitador");
    const pods = (await cluster.list("Pod", "kuadrant-system")).filter(
      ({ metadata }) => metadata.labels.app === "limitador",
    );
    return {
      enforced: await cluster.conditionOf("RateLimitPolicy shop/p", "Enforced"),
      file: file?.data["limitador-config.yaml"],
      told: pods.map(
        ({ metadata }) => metadata.annotations?.["limits-cm-resource-version"] === file?.metadata.resourceVersion,
      ),
    };
  };
  return expect.poll(state).toEqual({
    enforced: expect.stringContaining("True Enforced"),
    file: expect.stringContaining(`max_value: ${count}\n`),
    told: [true],
  });
}

/** A pod is held for a task and for an evaluation that takes a timer to pass, and is then released. */
export async function shipRelease(cluster) {
  const pods = async () => podStates(await cluster.list("Pod", "shop"));
  const room = evaluation("room", [["cpus", ">1"]], { retries: 100, retryInterval: "1s" });
  await cluster.apply(optedIn(), task("check"), room, web("1", { pre: "check", preEval: "room" }));
  await expect.poll(async () => (await cluster.list("KeptnEvaluation"))[0]?.status?.retryCount).toBeGreaterThan(0);
  expect(await pods()).toEqual(["1 held"]);
  await cluster.apply(metric("cpus"));
  await cluster.patch("KeptnMetric shop/cpus", { status: metric("cpus", "4").status }, { subresource: "/status" });
  await expect.poll(pods).toEqual(["1 released"]);
}
