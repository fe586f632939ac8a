import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { objectPath } from "../../shared/kube/requests.ts";
import { onCluster } from "../support/cluster.ts";
import { ENFORCED, gateway, istioClass, kuadrant, limit, object, route, routePolicy } from "../support/objects.ts";

const PLUGIN = "WasmPlugin shop/kuadrant-gw";
const REGISTRATION = "MutatingWebhookConfiguration mirror";
const MIRROR = "oci://mirror.example/wasm-shim";

onCluster("a mutating webhook", (cluster) => {
  const enforced = () => cluster.conditionOf("RateLimitPolicy shop/a", "Enforced");
  const imageUrl = async () => (await cluster.get(PLUGIN)).spec.url;

  /** The image that the API server would store. Webhooks take a moment to apply, and to stop applying. */
  async function dryRun(url) {
    const request = { method: "PATCH", path: objectPath(object(PLUGIN)), query: { dryRun: "All" } };
    const patch = { contentType: "application/merge-patch+json", body: { spec: { url } } };
    return (await cluster.sandbox.connection.json({ ...request, ...patch })).spec.url;
  }

  /** Gives each write another image, so that each would wake the next reconcile. Returns the count of those writes. */
  async function serveWebhook() {
    let writes = 0;
    // The API server's own certificate is good for this address too.
    const [cert, key] = ["crt", "key"].map((type) =>
      readFileSync(join(cluster.sandbox.plane.folder, `apiserver.${type}`)),
    );
    const server = createServer({ cert, key }, async (incoming, outgoing) => {
      const { apiVersion, kind, request } = await json(incoming);
      if (!request.dryRun) writes++;
      const patch = btoa(JSON.stringify([{ op: "add", path: "/spec/url", value: `${MIRROR}:${writes}` }]));
      const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
      outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
    }).listen(0, "127.0.0.1");
    onTestFinished(async () => {
      await cluster.delete(REGISTRATION);
      server.close().closeAllConnections();
    });
    await once(server, "listening");
    const webhook = {
      name: "mirror.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      rules: [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["wasmplugins"], operations: ["UPDATE"] }],
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: cert.toString("base64") },
    };
    await cluster.apply(object(REGISTRATION, { webhooks: [webhook] }));
    await expect.poll(() => dryRun("probe")).toContain(MIRROR);
    return () => writes;
  }

  /** Edits that change the limit's value wake `rate-limits` several times, and need no new WasmPlugin. */
  async function enforce(name, ...values) {
    for (const value of values) {
      await cluster.apply(routePolicy("a", { [name]: limit(value) }));
      await expect.poll(enforced).toBe(ENFORCED);
    }
  }

  test("that changes Sluice's write gets it once, and again only after an edit or a resync", async () => {
    await cluster.apply(kuadrant(), istioClass(), gateway(), route("a"));
    await enforce("first", 1);
    await cluster.expectRest();
    const wanted = await imageUrl();
    const writes = await serveWebhook();

    await enforce("second", 1, 2, 3);
    expect([writes(), await imageUrl()]).toEqual([1, `${MIRROR}:1`]);
    const events = async () => (await cluster.list("Event", "shop")).filter(({ reason }) => reason === "WriteMutated");
    const message = `${PLUGIN} was changed as it was written, probably by a mutating webhook: spec.url`;
    await expect.poll(events).toMatchObject([{ type: "Warning", message, involvedObject: { kind: "WasmPlugin" } }]);

    await enforce("third", 1, 2);
    expect([writes(), JSON.stringify((await cluster.get(PLUGIN)).spec)]).toEqual([
      2,
      expect.stringContaining("limit.third"),
    ]);

    await cluster.resync();
    await enforce("third", 3, 4);
    expect(writes()).toBe(3);

    await cluster.delete(REGISTRATION);
    await expect.poll(() => dryRun("probe")).toBe("probe");
    await cluster.resync();
    expect(await imageUrl()).toBe(wanted);
    await cluster.expectRest();
  });
});
