// The expected signatures are botocore's for the same requests.
import { CreateClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { resyncCall } from "../../cli/commands/hosting/resync.ts";
import { eksKubeconfig } from "../../shared/aws/eks.ts";
import { withStackCluster } from "../../shared/aws/stack-registry.ts";
import { parseEntry } from "../../shared/fleet/entry.ts";
import { renewedOnUse } from "../../shared/kube/kubeconfig.ts";
import { newMessage } from "../../shared/queues/message.ts";
import { sqsClient } from "../../shared/queues/sqs/client.ts";
import { SqsQueue } from "../../shared/queues/sqs/sqs-queue.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { startAws } from "../rigs/aws.ts";
import { hasRigs } from "../rigs/rigs.ts";
import { localServer } from "../support/local-server.ts";
import { NOW } from "../support/memory.ts";

const EKS = {
  SLUICE_EKS_CLUSTER: "prod",
  SLUICE_EKS_ENDPOINT: "https://eks.example",
  SLUICE_EKS_CA: "YQ==",
  AWS_REGION: "eu-west-1",
};

const stackRegistry = (environment, others = undefined) =>
  withStackCluster(others, readSettings(environment), environment);

beforeEach(() => {
  vi.useFakeTimers({ now: NOW, toFake: ["Date"] });
  vi.stubEnv("AWS_SESSION_TOKEN", "to/ken+=");
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test("EKS gets a presigned token for the cluster, which is renewed on use", async () => {
  const { access } = parseEntry(await stackRegistry(EKS).read(undefined), {});
  const kubeconfig = renewedOnUse(() => eksKubeconfig(access), vi.fn());
  const presigned = async () => {
    const options = {};
    await (await kubeconfig()).applyToHTTPSOptions(options);
    expect(String(options.ca)).toBe("a");
    const [, encoded] = /^Bearer k8s-aws-v1\.([\w-]+)$/.exec(options.headers.Authorization);
    const url = new URL(Buffer.from(encoded, "base64url").toString());
    return { origin: url.origin, ...Object.fromEntries(url.searchParams) };
  };
  const first = await presigned();
  expect(first).toMatchObject({
    origin: "https://sts.eu-west-1.amazonaws.com",
    "X-Amz-SignedHeaders": "host;x-k8s-aws-id",
    "X-Amz-Security-Token": "to/ken+=",
    "X-Amz-Signature": "270d46434424f78519a4798f65555c9bcc98c7a50c10e8055c5d073c4adee2ad",
  });
  vi.setSystemTime(NOW.getTime() + 4 * 60_000);
  expect(await presigned()).toEqual(first);
  vi.setSystemTime(NOW.getTime() + 16 * 60_000);
  expect((await presigned())["X-Amz-Date"]).toBe("20260101T001600Z");
});

test.each([undefined, "shop"])(
  "the stack's cluster is the entry named %s, with all of the stack's settings",
  async (name) => {
    const environment = {
      ...EKS,
      SLUICE_CLUSTER: name,
      SLUICE_METRICS_TARGETS: "thanos.example",
      POD_NAMESPACE: "ops",
    };
    const others = { names: async () => ["depot"], read: async (wanted) => wanted && `the entry of ${wanted}` };
    const registry = stackRegistry(environment, others);
    expect([await registry.names(), await registry.read("depot")]).toEqual([[name, "depot"], "the entry of depot"]);
    expect(parseEntry(await registry.read(name), environment)).toMatchObject({
      access: { name: "prod", endpoint: "https://eks.example" },
      settings: { SLUICE_METRICS_TARGETS: [{ hostname: "thanos.example" }], SLUICE_KEPTN_NAMESPACE: "ops" },
    });
  },
);

test.skipIf(!hasRigs)("an entry's role finds the cluster in its own account, and signs its token", async () => {
  const aws = await startAws("moto");
  onTestFinished(aws.stop);
  vi.stubEnv("AWS_ENDPOINT_URL", aws.serverUrl);
  const [name, region] = ["prod", "eu-west-1"];
  const { cluster } = await new EKSClient({ region }).send(
    new CreateClusterCommand({ name, roleArn: "arn:aws:iam::123456789012:role/eks", resourcesVpcConfig: {} }),
  );
  const accessAs = async (account) => {
    const context = await eksKubeconfig({ name, region, role: account && `arn:aws:iam::${account}:role/a` });
    const url = Buffer.from(context.user.token.split(".")[1], "base64url").toString();
    return [context.cluster.server, /X-Amz-Credential=(test|ASIA)/.exec(url)[1]];
  };
  expect([await accessAs(undefined), await accessAs("123456789012")]).toEqual([
    [cluster.endpoint, "test"],
    [cluster.endpoint, "ASIA"],
  ]);
  await expect(accessAs("222222222222")).rejects.toThrow("cannot get access to the EKS cluster prod in eu-west-1");
});

test("the CA that EKS has now goes before the one that the stack was deployed with", async () => {
  const cluster = { endpoint: "https://eks.example", certificateAuthority: { data: btoa("rotated") } };
  vi.stubEnv("AWS_ENDPOINT_URL", (await localServer(() => [200, { cluster }])).url);
  const { access } = parseEntry(await stackRegistry(EKS).read(undefined), {});
  expect(atob((await eksKubeconfig(access)).cluster.caData)).toBe("rotated");
});

test("a credential plugin that hangs is ended", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const kubeconfig = {
    "current-context": "it",
    contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
    clusters: [{ name: "it", cluster: { server: "https://127.0.0.1:9" } }],
    users: [{ name: "it", user: { exec: { command: "sleep", args: ["600"] } } }],
  };
  const signingIn = parseEntry(JSON.stringify({ kubeconfig }), {}).access.applyToHTTPSOptions({}).catch(String);
  await vi.advanceTimersByTimeAsync(20_000);
  expect(await signingIn).toMatch(/sleep gave no credential within 20 s$/);
});

test.each([{}, { SLUICE_EKS_CLUSTER: "prod" }, { ...EKS, SLUICE_KUBECONFIG_SECRET: "both" }])(
  "%j is no way to a cluster",
  (environment) => {
    expect(() => stackRegistry(environment)).toThrow("set either SLUICE_KUBECONFIG_SECRET, or SLUICE_EKS_CLUSTER");
  },
);

test("a resync at a Function URL is signed, and never carries the bearer token", async () => {
  vi.stubEnv("SLUICE_TOKEN", "secret");
  const call = await resyncCall(new URL("https://id.lambda-url.eu-west-1.on.aws/"), { function: "kuadrant" });
  expect([call.url, call.headers.get("authorization")]).toEqual([
    "https://id.lambda-url.eu-west-1.on.aws/resync",
    "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/lambda/aws4_request, SignedHeaders=content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=a54f9ee5a80796585f60bd08b0df96293d93ca7b8426af40fb0ddd37f4630449",
  ]);
});

test("a queue's region comes from its URL", async () => {
  expect(await sqsClient("https://sqs.ap-south-1.amazonaws.com/1/a.fifo").config.region()).toBe("ap-south-1");
});

test("a send to a queue that hangs is given up without the SDK's own retries", async () => {
  const silent = await localServer(() => undefined);
  const queue = new SqsQueue(`${silent.url}/1/a.fifo`);
  const sends = await Promise.allSettled([
    queue.send(newMessage("kuadrant", "cluster", "test")),
    queue.deadLetter("main", "{"),
  ]);
  expect([sends.map(({ reason }) => reason?.name), silent.requests.length]).toEqual([["AbortError", "AbortError"], 2]);
});
