import { expect, test } from "vitest";
import { controllerReference, formatRef } from "../../../shared/api/object.ts";
import { collectionPath } from "../../../shared/kube/requests.ts";
import { isLongRun } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { object, rawLimit } from "../../support/objects.ts";

const SERVER = "Limitador shop/a";
const DEPLOYMENT = "Deployment shop/limitador-a";
const SERVICE = "Service shop/limitador-a";
const CLAIM = "PersistentVolumeClaim shop/limitador-a";
const BUDGET = "PodDisruptionBudget shop/limitador-a";
const FILE = "ConfigMap shop/limitador-limits-config-a";
const READY = "True Ready: Limitador is ready";
const SELECTOR = { app: "limitador", "limitador-resource": "a" };
const CONTAINER = "/spec/template/spec/containers/0";

const server = (spec = {}) => object(SERVER, { spec });
const secret = object("Secret shop/redis", { stringData: { URL: "redis://redis" } });
const redis = { configSecretRef: { name: "redis" } };

onCluster("limitador", (cluster) => {
  const ready = () => cluster.conditionOf(SERVER, "Ready");
  const specOf = async (reference) => (await cluster.get(reference))?.spec;
  const fileText = async () => (await cluster.get(FILE))?.data["limitador-config.yaml"];

  async function reach(spec = {}) {
    await cluster.apply(server(spec));
    await expect.poll(ready).toBe(READY);
    await cluster.expectRest();
  }

  async function podsInSync() {
    const { resourceVersion } = (await cluster.get(FILE)).metadata;
    const pods = await cluster.list("Pod", "shop");
    return pods.filter(({ metadata }) => metadata.annotations?.["limits-cm-resource-version"] === resourceVersion)
      .length;
  }

  /** Makes an object as an earlier limitador-operator did: by a plain create. */
  const createAsOldOperator = (body) =>
    cluster.sandbox.connection.json({
      method: "POST",
      path: collectionPath(body, "shop"),
      query: { fieldManager: "manager" },
      body,
    });

  test("new limits reach every live pod without a rollout, and a large count stays whole", async () => {
    await reach({ replicas: 2, limits: [rawLimit(1)] });
    const stray = (name) =>
      object(`Pod shop/${name}`, { metadata: { labels: SELECTOR }, spec: { containers: [{ name: "a", image: "a" }] } });
    await cluster.apply(stray("surplus"), stray("evicted"));
    await expect.poll(async () => (await cluster.get("Pod shop/evicted")).status.phase).toBe("Running");
    await cluster.patch("Pod shop/evicted", { status: { phase: "Failed" } }, { subresource: "/status" });
    const { generation } = (await cluster.get(DEPLOYMENT)).metadata;

    await reach({ replicas: 2, limits: [rawLimit(2n ** 63n - 1n)] });
    expect(await fileText()).toContain("max_value: 9223372036854775807");
    expect(await podsInSync()).toBe(3);
    expect((await cluster.get(DEPLOYMENT)).metadata.generation).toBe(generation);
  });

  test("one pod that refuses its annotation holds Ready, and no other pod", async () => {
    await reach({ replicas: 3, limits: [rawLimit(1)] });
    const [pod] = await cluster.list("Pod", "shop");
    const allow = await cluster.refuse("pods", `object.metadata.name != '${pod.metadata.name}'`, formatRef(pod));
    await cluster.apply(server({ replicas: 3, limits: [rawLimit(2)] }));
    await expect.poll(ready).toContain(`False ReconcilliationError: cannot update ${formatRef(pod)}`);
    expect(await podsInSync()).toBe(2);
    await allow();
    await expect.poll(ready).toBe(READY);
    expect(await podsInSync()).toBe(3);
  });

  test("values that the API server respells or drops are no drift, and removed fields go", async () => {
    await reach();
    const plain = await specOf(DEPLOYMENT);
    const term = { topologyKey: "zone", labelSelector: { matchLabels: {} }, namespaceSelector: {}, namespaces: [] };
    await reach({
      replicas: 2,
      resourceRequirements: { requests: { cpu: "0.1", memory: "1024Mi" }, limits: { cpu: 2, memory: "2e9" } },
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
      imagePullSecrets: [{ name: "pull" }, {}],
      listener: { http: { port: 8081 }, grpc: { port: 9001 } },
      pdb: { minAvailable: 1 },
    });
    expect((await specOf(DEPLOYMENT)).template.spec.containers[0].resources.requests).toEqual({
      cpu: "100m",
      memory: "1Gi",
    });
    await reach();
    expect([await specOf(DEPLOYMENT), await cluster.get(BUDGET)]).toEqual([plain, undefined]);
  });

  test("edits to owned fields are undone, deleted objects return, and other edits stay", async () => {
    await reach({ pdb: { minAvailable: 1 }, limits: [rawLimit(1)] });
    const [deployment, service, budget, text] = [
      await specOf(DEPLOYMENT),
      await specOf(SERVICE),
      await specOf(BUDGET),
      await fileText(),
    ];
    const tolerations = [{ operator: "Exists" }];
    await cluster.patch(DEPLOYMENT, [
      { op: "replace", path: `${CONTAINER}/image`, value: "other" },
      { op: "replace", path: `${CONTAINER}/ports/0/containerPort`, value: 9999 },
      { op: "move", from: `${CONTAINER}/livenessProbe/httpGet`, path: `${CONTAINER}/livenessProbe/tcpSocket` },
      { op: "add", path: "/spec/template/spec/tolerations", value: tolerations },
      { op: "replace", path: "/spec/replicas", value: 3 },
    ]);
    await cluster.patch(SERVICE, [
      { op: "replace", path: "/spec/ports/1/port", value: 1 },
      { op: "add", path: "/spec/selector/extra", value: "x" },
      { op: "remove", path: "/metadata/labels/app" },
    ]);
    await cluster.patch(BUDGET, { spec: { minAvailable: null, maxUnavailable: 2 } });
    await cluster.patch(FILE, { data: { "limitador-config.yaml": "[]" } });

    deployment.template.spec.tolerations = tolerations;
    await expect.poll(() => specOf(DEPLOYMENT)).toEqual({ ...deployment, replicas: 3 });
    const others = async () => [await specOf(SERVICE), await specOf(BUDGET), await fileText()];
    await expect.poll(others).toEqual([service, budget, text]);
    for (const reference of [SERVICE, BUDGET, FILE]) await cluster.delete(reference);
    await expect.poll(others).toEqual([service, budget, text]);
    await expect.poll(ready).toBe(READY);
  });

  test.runIf(isLongRun)("every switch between storages ends as a fresh start with that storage would", async () => {
    await cluster.apply(secret);
    const storages = {
      m: undefined,
      r: { redis },
      c: { "redis-cached": { ...redis, options: { "max-cached": 5 } } },
      d: { disk: {} },
    };
    const seen = {};
    // Each ordered pair of storages occurs once.
    for (const letter of "mrcdmcmdrdcrm") {
      await reach({ storage: storages[letter] });
      seen[letter] ??= await specOf(DEPLOYMENT);
      expect(await specOf(DEPLOYMENT)).toEqual(seen[letter]);
      await expect.poll(async () => Boolean(await cluster.get(CLAIM))).toBe(letter === "d");
    }
    const traits = ({ strategy, template: { spec } }) => [
      strategy.type,
      spec.volumes.length,
      spec.containers[0].env?.length,
    ];
    expect(Object.values(seen).map(traits)).toEqual([
      ["RollingUpdate", 1, undefined],
      ["RollingUpdate", 1, 1],
      ["RollingUpdate", 1, 1],
      ["Recreate", 2, undefined],
    ]);
  });

  test("a missing Secret holds up only the Deployment, and is noticed once it exists", async () => {
    await reach({ storage: { disk: {} } });
    await cluster.apply(server({ storage: { redis }, limits: [rawLimit(7)] }));
    await expect.poll(ready).toContain('spec.storage.redis.configSecretRef: secrets "redis" not found');
    expect([await fileText(), await podsInSync()]).toEqual([expect.stringContaining("max_value: 7"), 1]);
    expect((await cluster.get(CLAIM)).metadata.deletionTimestamp).toBeUndefined();
    await cluster.apply(secret);
    await expect.poll(ready).toBe(READY);
    expect(JSON.stringify(cluster.log())).not.toContain("redis://");
  });

  test("a claim that the API server will not grow is reported, and Ready stays", async () => {
    await reach({ storage: { disk: {} } });
    await reach({ storage: { disk: { persistentVolumeClaim: { resources: { requests: "2Gi" } } } } });
    expect(await cluster.conditionOf(SERVER, "StorageApplied")).toContain(`False ClaimDiffers: cannot update ${CLAIM}`);
  });

  test("a claim and a budget that are someone else's stay", async () => {
    const claim = object(CLAIM, {
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    await cluster.apply(claim, object(BUDGET, { spec: { minAvailable: 1 } }));
    await reach();
    expect([(await cluster.get(CLAIM)).metadata.deletionTimestamp, await specOf(BUDGET)]).toEqual([
      undefined,
      { minAvailable: 1 },
    ]);
  });

  test("limits that are too large for a ConfigMap keep the last good file, and stop no other Limitador", async () => {
    await reach({ limits: [rawLimit(1)] });
    const text = await fileText();
    await cluster.apply(server({ limits: [rawLimit(2, { name: "n".repeat(1_100_000) })] }), object("Limitador shop/b"));
    await expect.poll(ready).toMatch(/spec.limits would make a file of \d+ bytes, over the limit/);
    await expect.poll(() => cluster.conditionOf("Limitador shop/b", "Ready")).toBe(READY);
    expect(await fileText()).toBe(text);
  });

  test("objects of an earlier operator keep their selector and file, and lose only what is stale", async () => {
    await cluster.stopSluice();
    const owner = await cluster.sandbox.apply(server({ storage: { disk: {} }, limits: [rawLimit(1)] }));
    const labels = { ...SELECTOR, generation: "old" };
    const metadata = { labels, ownerReferences: [controllerReference(owner)] };
    const env = [
      { name: "LIMITADOR_OPERATOR_REDIS_URL", value: "x" },
      { name: "RUST_LOG", value: "info" },
    ];
    const container = {
      name: "limitador",
      image: "old",
      command: ["limitador-server", "memory"],
      env,
      ports: [{ name: "http", containerPort: 9000 }],
    };
    const pod = { containers: [container], imagePullSecrets: [{ name: "old" }], tolerations: [{ operator: "Exists" }] };
    const template = { metadata: { labels: { ...labels, "sidecar.istio.io/inject": "true" } }, spec: pod };
    await createAsOldOperator(
      object(DEPLOYMENT, { metadata, spec: { replicas: 1, selector: { matchLabels: labels }, template } }),
    );
    const text =
      "- conditions:\n  - descriptors[0].user != ''\n  max_value: 1\n  namespace: toys\n  seconds: 30\n  variables: []\n";
    await createAsOldOperator(object(FILE, { metadata, data: { "limitador-config.yaml": text } }));
    const { uid } = (await cluster.get(DEPLOYMENT)).metadata;

    await cluster.startSluice();
    await expect.poll(ready).toBe(READY);
    await cluster.expectRest();
    const { metadata: after, spec } = await cluster.get(DEPLOYMENT);
    expect([after.uid, spec.selector.matchLabels, spec.strategy, await fileText()]).toEqual([
      uid,
      labels,
      { type: "Recreate" },
      text,
    ]);
    expect(spec.template).toMatchObject({ metadata: template.metadata, spec: { tolerations: pod.tolerations } });
    const [{ env: envAfter, ports }] = spec.template.spec.containers;
    expect([envAfter, spec.template.spec.imagePullSecrets, ports.map((port) => port.containerPort)]).toEqual([
      undefined,
      undefined,
      [8080, 8081],
    ]);
  });
});
