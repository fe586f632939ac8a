// The story that every way of deploying Sluice has to tell.
import { expect } from "vitest";
import { gateway, istioClass, kuadrant, limit, policy, route } from "./objects.ts";

export const shopPolicy = (count) => policy("p", "Gateway gw", { limits: { l: limit(count) } });

export async function openShop(cluster) {
  await cluster.apply(kuadrant(), istioClass(), gateway(), route("a"), shopPolicy(1));
  await expectInForce(cluster, 1);
}

/** The policy is enforced, the limits file has its count, and every pod has been told. */
export function expectInForce(cluster, count) {
  const state = async () => {
    const file = await cluster.get("ConfigMap kuadrant-system/limitador-limits-config-limitador");
    const pods = await cluster.list("Pod", "kuadrant-system");
    return {
      enforced: await cluster.verdict("RateLimitPolicy shop/p", "Enforced"),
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
