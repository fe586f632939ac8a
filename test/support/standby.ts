import { onTestFinished } from "vitest";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { openShop } from "./data-plane/shop.ts";

export const linesOf = (sluice, wanted) =>
  sluice
    .logLines()
    .map((line) => JSON.parse(line))
    .filter(({ msg }) => msg === wanted);

/** The suite's Sluice, which holds the Lease, and a second one beside it. */
export async function startPair(cluster) {
  await openShop(cluster);
  const standby = await cluster.sandbox.startSluice({ KUBECONFIG: await cluster.kubeconfigOf("sluice") });
  onTestFinished(() => endProcess(standby.process, "SIGTERM"));
  return { leader: cluster.sluice, standby };
}
