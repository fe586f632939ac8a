// The shortcuts that the clients take with a large Limitador must give what the long way gives.
import fc from "fast-check";
import { expect, test } from "vitest";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { listPatchOf } from "../../shared/kube/list-patch.ts";
import { updateField } from "../../shared/kube/writes.ts";
import { mergePatch } from "../../shared/util/json.ts";
import { onCluster } from "../support/cluster.ts";
import { localServer } from "../support/local-server.ts";
import { object, rawLimit } from "../support/objects.ts";

const NAME = "Limitador shop/large";
const limits = (...counts) => counts.map((count) => rawLimit(count));
const MANY = limits(...Array(120).keys());
const withLimits = (stored, wanted) => updateField(stored, ["spec", "limits"], wanted);

onCluster(
  "the clients",
  (cluster) => {
    const create = () => cluster.sandbox.apply(object(NAME, { spec: { limits: MANY } }));

    test("a few items of a long list are changed by position, wherever they are", async () => {
      let stored = await create();
      const edits = fc.tuple(
        fc.nat(125),
        fc.nat(2),
        fc.array(fc.constantFrom(0, 119, 2n ** 62n), { minLength: 3, maxLength: 4 }),
      );
      for (const [at, removed, added] of [[0, 1, []], [118, 1, []], ...fc.sample(edits, { seed: 1, numRuns: 12 })]) {
        const write = withLimits(stored, stored.spec.limits.toSpliced(at, removed, ...limits(...added)));
        expect(listPatchOf(write, mergePatch(write.observed, write.desired))?.length).toBeLessThan(10);
        stored = await cluster.sandbox.client.write(write);
        expect(stored.spec).toEqual(write.desired.spec);
      }
    });

    test.each([
      ["has another count", MANY.with(0, rawLimit(7))],
      ["has shrunk", limits(1)],
    ])("such a change is a conflict if the list %s meanwhile", async (_, theirs) => {
      const stored = await create();
      await cluster.patch(NAME, { spec: { limits: theirs } });
      const writing = cluster.sandbox.client.write(withLimits(stored, MANY.with(119, rawLimit(7))));
      await expect(writing).rejects.toMatchObject({ code: 409 });
      expect((await cluster.get(NAME)).spec.limits).toEqual(theirs);
    });
  },
  { startsSluice: false },
);

test("an error with a broken JSON body keeps its status and its Retry-After", async () => {
  const { url } = await localServer(() => [429, "{", { "content-type": "application/json", "retry-after": "3" }]);
  const kubeconfig = () => ({ cluster: { server: url }, applyToHTTPSOptions() {} });
  const reading = new ApiClient(new Connection(kubeconfig)).get(object(NAME));
  await expect(reading).rejects.toMatchObject({ code: 429, retryAfterMs: 3000 });
});
