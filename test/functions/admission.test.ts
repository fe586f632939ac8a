import { describe, expect, onTestFinished, test } from "vitest";
import { admission } from "../../functions/admission/index.ts";
import { serveApp } from "../../infra/hosts/http.ts";
import { MemoryClient } from "../../shared/kube/memory-client.ts";
import { createLog } from "../../shared/runtime/log.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { asksForSidecar, featureFlag, flagSource } from "../support/flags.ts";
import { asksForFlags, GATE, keys, optedIn } from "../support/gates/keptn.ts";
import { object } from "../support/objects.ts";

const owner = (kind, name = "web") => ({ apiVersion: "apps/v1", kind, name, uid: "1" });
const APP = { name: "app", image: "nginx:1.27" };

const pod = (annotations, spec = {}, metadata = {}) => ({
  metadata: {
    generateName: "web-",
    creationTimestamp: null,
    annotations,
    ownerReferences: [owner("ReplicaSet")],
    ...metadata,
  },
  spec: { containers: [APP], ...spec },
});

const review = (subject, request = {}) => ({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  request: { uid: "u", kind: { kind: "Pod" }, operation: "CREATE", namespace: "shop", object: subject, ...request },
});

function webhook(objects = [], settings = {}) {
  const client = new MemoryClient();
  for (const item of [optedIn(), ...objects]) client.put(item);
  const app = admission({ live: client, cached: client }, readSettings(settings), createLog("silent"));
  const post = (body) => app.request("/mutate-v1-pod", { method: "POST", body });
  /** The answer, with the pod as its patch leaves it. */
  const admit = async (subject, request = {}) => {
    const { response } = await (await post(JSON.stringify(review(subject, request)))).json();
    const patched = JSON.parse(JSON.stringify(subject));
    for (const { path, value } of response.patch ? JSON.parse(Buffer.from(response.patch, "base64")) : []) {
      const steps = path.split("/").slice(1);
      steps.slice(0, -1).reduce((parent, step) => parent[step], patched)[steps.at(-1)] = value;
    }
    return { ...response, pod: patched };
  };
  return { client, app, post, admit };
}

const configuration = (name, spec) => object(`InProcessConfiguration ${name}`, { spec });
const envOf = ({ pod }, index = 0) => pod.spec.containers[index].env.map(({ name, value = "" }) => `${name}=${value}`);

test.each([
  ["", "not JSON"],
  ["[]", "expected object"],
  [JSON.stringify({ ...review(pod({})), request: undefined }), "request:"],
  [JSON.stringify(review(null)), "request.object:"],
  [JSON.stringify(review(pod({ a: 1 }))), "request.object.metadata.annotations.a:"],
  [JSON.stringify(review(pod({}), { namespace: "" })), "request.namespace:"],
])("the malformed review %s gets a 400", async (body, message) => {
  const response = await webhook().post(body);
  expect([response.status, await response.json()]).toEqual([400, { error: expect.stringContaining(message) }]);
});

test.each([
  ["a known length", (text) => text],
  ["chunks", (text) => new Blob([text]).stream()],
])("over HTTP with %s, a review is answered, an oversized one gets a 413, and another route a 404", async (_, sent) => {
  const server = await serveApp(webhook().app, 0, undefined);
  onTestFinished(() => server.close().closeAllConnections());
  const post = (path, text) =>
    fetch(`http://127.0.0.1:${server.address().port}${path}`, { method: "POST", body: sent(text), duplex: "half" });
  const answer = await post("/mutate-v1-pod?timeout=10s", JSON.stringify(review(pod({ note: "ü".repeat(99_999) }))));
  expect((await answer.json()).response).toEqual({ uid: "u", allowed: true });
  expect((await post("/batch", "{}")).status).toBe(404);
  expect((await post("/mutate-v1-pod", " ".repeat(8 * 2 ** 20))).status).toBe(413);
});

test.each([{ operation: "UPDATE" }, { operation: "DELETE", object: null }, { kind: { kind: "Binding" } }])(
  "%j is allowed unchanged",
  async (request) => {
    const asksForBoth = pod({ ...keys({ workload: "web" }), ...asksForFlags("absent") });
    expect(await webhook().admit(asksForBoth, request)).toEqual({ uid: "u", allowed: true, pod: asksForBoth });
  },
);

test("a pod can ask for both, its version ignores its flags, and a second call changes nothing", async () => {
  const { admit } = webhook();
  const first = await admit(
    pod({ ...keys({ workload: "web" }), ...asksForFlags("") }, { schedulingGates: [{ name: "other" }] }),
  );
  expect(first.pod.metadata.annotations).toMatchObject(keys({ app: "web", version: "1643574282" }));
  expect([first.pod.spec.schedulingGates, envOf(first).length]).toEqual([[{ name: "other" }, { name: GATE }], 6]);
  expect((await admit(first.pod)).patch).toBeUndefined();
});

test.each([
  ["gates", true, false],
  ["flags", false, true],
  ["admission", true, true],
  ["limitador", false, false],
])("with SLUICE_FUNCTIONS=%s, gating is %s and injection is %s", async (SLUICE_FUNCTIONS, gates, injects) => {
  const answer = await webhook([], { SLUICE_FUNCTIONS }).admit(
    pod({ ...keys({ workload: "web" }), ...asksForFlags("") }),
  );
  expect([Boolean(answer.pod.spec.schedulingGates), Boolean(answer.pod.spec.containers[0].env)]).toEqual([
    gates,
    injects,
  ]);
});

describe("the gate", () => {
  const named = keys({ workload: "web" });

  test.each([
    ["in a namespace that has only a label", pod(named), "labelled"],
    ["without an owner", pod(named, {}, { ownerReferences: undefined }), "shop"],
    ["of a Job", pod(named, {}, { ownerReferences: [owner("Job")] }), "shop"],
    ["whose parent is gone", pod(undefined), "shop"],
    ["that says its gate was removed", pod(named, {}, { labels: keys({ "scheduling-gate-removed": "true" }) }), "shop"],
  ])("is not put on a pod %s", async (_case, subject, namespace) => {
    const labelled = object("Namespace labelled", { metadata: { labels: optedIn().metadata.annotations } });
    expect(await webhook([labelled]).admit(subject, { namespace })).toEqual({ uid: "u", allowed: true, pod: subject });
  });

  test("is not put on a pod that names its node, which gets a warning", async () => {
    const { patch, warnings } = await webhook().admit(pod(named, { nodeName: "a" }));
    expect([patch, warnings]).toEqual([undefined, [expect.stringContaining("spec.nodeName")]]);
  });

  test.each([
    [{ ...APP, env: [{ name: "MODE", value: "prod" }] }, undefined, "972064432"],
    [APP, "app", "1.27"],
    [{ name: "app", image: `a@sha256:${"f".repeat(64)}` }, "app", "f".repeat(64)],
    [{ name: "app", image: "host:5000/app:V2" }, "app", "V2"],
    [{ name: "app", image: "host:5000/app" }, "app", expect.stringMatching(/^\d{6,10}$/)],
    [{ name: "app", image: "app:latest" }, "app", expect.stringMatching(/^\d{6,10}$/)],
    [APP, "absent", "1643574282"],
  ])("the version of %j, with the container key %s, is %s", async (app, container, version) => {
    const answer = await webhook().admit(pod(keys({ workload: "web", container }), { containers: [app] }));
    expect(answer.pod.metadata.annotations["keptn.sh/version"]).toEqual(version);
    expect(answer.warnings).toEqual(
      container === "absent" ? [expect.stringContaining('no container "absent"')] : undefined,
    );
  });

  test.each(["Deployment", "Rollout"])("keys come from the %s, unless the pod names a workload", async (kind) => {
    const metadata = { annotations: keys({ pre: "a", container: "app" }), labels: { "app.kubernetes.io/name": "web" } };
    const { admit } = webhook([
      object("ReplicaSet shop/web", {
        metadata: { annotations: keys({ workload: "stale" }), ownerReferences: [owner(kind)] },
      }),
      object(`${kind} shop/web`, { metadata }),
    ]);
    const keptn = async (subject) =>
      Object.fromEntries(
        Object.entries((await admit(subject)).pod.metadata.annotations).filter(([key]) => key.startsWith("keptn")),
      );
    expect(await keptn(pod(keys({ version: "own", pre: "own", post: "own" })))).toEqual(
      keys({ app: "web", workload: "web", version: "1.27", pre: "a", post: "own" }),
    );
    expect(await keptn(pod(keys({ workload: "own", version: "1" })))).toEqual(
      keys({ app: "own", workload: "own", version: "1" }),
    );
  });

  test.each(["Namespace", "ReplicaSet"])("a %s that cannot be read refuses the pod", async (kind) => {
    const { client, admit } = webhook();
    const get = client.get.bind(client);
    client.get = (ref) => (ref.kind === kind ? Promise.reject(new Error("etcd is away")) : get(ref));
    expect(await admit(pod({}))).toMatchObject({ allowed: false, status: { code: 500, message: "etcd is away" } });
  });
});

describe("flags", () => {
  test.each([
    [pod(asksForFlags(""), {}, { ownerReferences: [] }), 403, "static or orphaned pods cannot be mutated"],
    [pod({ "openfeature.dev/enabled": "true" }), 403, "cannot mutate pods without a 'featureflagsource'"],
    [pod(asksForFlags("one, absent, later")), 404, "InProcessConfiguration shop/absent not found"],
    [pod(asksForFlags("a/b/c")), 404, "a/b/c not found"],
    [pod(asksForFlags("..")), 404, "not found"],
    [pod(asksForFlags("private/one")), 403, "SLUICE_FLAGS_SHARED_NAMESPACES"],
    [pod(asksForFlags("private/absent")), 403, "SLUICE_FLAGS_SHARED_NAMESPACES"],
    [pod(asksForFlags("one,".repeat(33))), 400, "over the limit of 32"],
  ])("refusal %#", async (subject, code, message) => {
    const { admit } = webhook([configuration("shop/one"), configuration("private/one")]);
    expect(await admit(subject)).toMatchObject({
      allowed: false,
      status: { code, message: expect.stringContaining(message) },
    });
  });

  test.each(["common", "*"])("SLUICE_FLAGS_SHARED_NAMESPACES=%s shares a namespace", async (shared) => {
    const { admit } = webhook([configuration("common/one", { host: "h" })], { SLUICE_FLAGS_SHARED_NAMESPACES: shared });
    expect(envOf(await admit(pod(asksForFlags("common/one"))))).toContain("FLAGD_HOST=h");
  });

  test("objects override the settings from left to right, but not with a default that the API server may have filled in", async () => {
    const variables = (...names) => names.map((name) => ({ name, value: name.toLowerCase() }));
    const { admit } = webhook(
      [
        configuration("shop/one", { tls: true, port: 1, selector: "s", envVars: variables("A", "B") }),
        configuration("shop/bare"),
        configuration("shop/two", {
          tls: false,
          port: 2,
          host: "localhost",
          selector: "",
          envVars: variables("C", "D"),
        }),
      ],
      { IN_PROCESS_HOST: "flagd", IN_PROCESS_ENV_VAR_PREFIX: "", IN_PROCESS_SOCKET_PATH: "/s" },
    );
    const containers = [{ ...APP, env: [{ name: "HOST", value: "own" }] }, APP];
    const answer = await admit(pod(asksForFlags("one,bare,shop/two"), { containers, initContainers: [APP] }));
    const injected =
      "D=d C=c A=a B=b HOST=flagd PORT=2 TLS=true CACHE=lru MAX_CACHE_SIZE=1000 RESOLVER=in-process SOCKET_PATH=/s SOURCE_SELECTOR=s";
    expect([envOf(answer).join(" "), envOf(answer, 1).join(" ")]).toEqual([`HOST=own ${injected}`, injected]);
    expect(answer.pod.spec.initContainers).toEqual([APP]);
  });

  test.each([
    [{ annotations: { "kubectl.kubernetes.io/last-applied-configuration": '{"spec":{"tls":false}}' } }, "false"],
    [{ annotations: { "kubectl.kubernetes.io/last-applied-configuration": '{"spec":{}}' } }, "true"],
    [{ managedFields: [{ operation: "Apply", fieldsV1: { "f:spec": { "f:tls": {} } } }] }, "false"],
    [{ managedFields: [{ operation: "Update", fieldsV1: { "f:spec": { "f:tls": {} } } }] }, "true"],
  ])("a later tls: false with the metadata %j gives %s", async (metadata, value) => {
    const later = object("InProcessConfiguration shop/two", { metadata, spec: { tls: false } });
    const { admit } = webhook([configuration("shop/one", { tls: true }), later]);
    expect(envOf(await admit(pod(asksForFlags("one,two"))))).toContain(`FLAGD_TLS=${value}`);
  });

  test.each(["", " "])("the prefix %j is none", async (envVarPrefix) => {
    const { admit } = webhook([configuration("shop/one", { envVarPrefix })]);
    expect(envOf(await admit(pod(asksForFlags("one"))))[0]).toBe("HOST=localhost");
  });
});

describe("the flagd sidecar", () => {
  const sidecarOf = ({ pod }) => pod.spec.initContainers.at(-1);

  test("FeatureFlagSources add up, each kind of source reaches flagd, and a second call changes nothing", async () => {
    const addresses = [
      { provider: "http", source: "https://a/?x=1&y=2", httpSyncBearerToken: "t", interval: 5, tls: true },
      { provider: "grpc", source: "b:1", tls: true, certPath: "/ca", providerID: "p", selector: "s", interval: 5 },
      ...["gcs", "azblob", "s3"].map((provider) => ({ provider, source: `${provider}://c`, interval: 0 })),
    ];
    const variables = ["AWS_REGION", "TEAM"].map((name) => ({ name, value: "v" }));
    const first = flagSource([{ source: "cart" }, { source: "cart" }], {
      port: 1,
      envVars: variables,
      contextValues: { b: "1", a: "1" },
    });
    const more = { defaultSyncProvider: "file", contextValues: { a: "2" }, resources: { limits: { memory: "1Gi" } } };
    const { admit } = webhook([featureFlag(), first, flagSource(addresses, more, "shop/more")]);
    const admitted = await admit(pod(asksForSidecar("main, more"), { volumes: [{ name: "cart", emptyDir: {} }] }));
    const { args, resources, volumeMounts } = sidecarOf(admitted);
    expect(args.toSpliced(6, 1).join(" ")).toBe(
      "start --management-port 8014 --port 8013 --sources --context-value a=2 --context-value b=1 --ofrep-port 8016",
    );
    expect(args[6]).toContain('{"uri":"https://a/?x=1\\u0026y=2","provider":"http","bearerToken":"t","interval":5}');
    expect(JSON.parse(args[6]).slice(3)).toEqual([
      { uri: "b:1", provider: "grpc", tls: true, certPath: "/ca", providerID: "p", selector: "s" },
      ...["gcs", "azblob", "s3"].map((provider) => ({ provider, uri: `${provider}://c` })),
    ]);
    expect(resources).toEqual({ requests: { cpu: "200m", memory: "32M" }, limits: { memory: "1Gi" } });
    expect(envOf(admitted).slice(0, 2)).toEqual(["FLAGD_TEAM=v", "AWS_REGION=v"]);
    expect(admitted.pod.spec.volumes.slice(1)).toEqual([{ name: volumeMounts[0].name, configMap: { name: "cart" } }]);
    expect(volumeMounts).toEqual([{ name: expect.stringMatching(/^flagd-/), mountPath: "/etc/flagd/shop_cart" }]);

    volumeMounts.push({ name: "kube-api-access", mountPath: "/var/run" });
    expect((await admit(admitted.pod)).patch).toBeUndefined();
  });

  test.each([
    ["absent", [], 404, "FeatureFlagSource shop/absent not found"],
    ["other/main", [], 403, "SLUICE_FLAGS_SHARED_NAMESPACES"],
    ["main", [{ source: "absent" }], 404, "FeatureFlag shop/absent not found"],
    ["main", [{ source: "absent", provider: "file" }], 404, "FeatureFlag shop/absent not found"],
    [
      "main",
      [{ source: "cart" }, { source: "other/cart" }],
      403,
      'spec.sources[1].source: "other/cart" is in another namespace',
    ],
    ["main", [{ source: "other/cart", provider: "flagd-proxy" }], 403, "spec.sources[0].source"],
    ["main", [{ source: "cart", provider: "fiel" }], 500, "spec.sources[0].provider: must be one of"],
    ["main", [{ source: "../../x", provider: "file" }], 500, "must be the name or namespace/name"],
  ])("a pod that names %s with %j is refused", async (list, sources, code, message) => {
    const { admit } = webhook([featureFlag(), featureFlag(undefined, "other/cart"), flagSource(sources)]);
    expect((await admit(pod(asksForSidecar(list)))).status).toEqual({
      code,
      message: expect.stringContaining(message),
    });
  });
});
