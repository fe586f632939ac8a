// Runs the manual's commands that read a cluster, on one that holds examples/.
import pMap from "p-map";
import { expect, test } from "vitest";
import { unique } from "../../shared/util/collections.ts";
import { forwardingNode } from "../rigs/kubelet.ts";
import { onCluster } from "../support/cluster.ts";
import { localServer } from "../support/local-server.ts";
import { commandsIn, exampleObjects, PAGES, runLine } from "../support/manual.ts";

const readsCluster = (line) =>
  /^sluice (status|usage|explain|topology|diff)\b/.test(line) && !/ -f |--context/.test(line);

onCluster("the manual", (cluster) => {
  test("its commands answer without an error", async () => {
    await cluster.apply(...exampleObjects());
    await expect.poll(() => cluster.conditionOf("RateLimitPolicy shop/list-toys", "Enforced")).toMatch(/^True/);
    const limitador = await localServer(() => [200, []]);
    await forwardingNode(
      cluster.sandbox.connection,
      await cluster.list("Pod", "kuadrant-system"),
      () => limitador.port,
    );

    const lines = unique(
      PAGES.flatMap(commandsIn)
        .filter(readsCluster)
        .map((line) => line.replace(/ +#.*/, "")),
    );
    const results = await pMap(lines, (line) => runLine(line, { kubeconfig: cluster.sandbox.plane.kubeconfig }), {
      concurrency: 2,
    });
    expect(lines.length).toBeGreaterThan(5);
    expect(
      lines.flatMap((line, index) =>
        results[index].stderr.includes("error:") ? `${line}\n${results[index].stderr}` : [],
      ),
    ).toEqual([]);
  });
});
