import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { connect } from "node:tls";
import { expect, test } from "vitest";
import { certificateFor } from "../../../cli/commands/hosting/bootstrap.ts";
import { freePort } from "../../../scripts/sandbox/processes.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { collectionPath } from "../../../shared/kube/requests.ts";
import { documentsOf, hasRigs, renderChart } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { asksForFlags, GATE, keys, optedIn } from "../../support/gates/keptn.ts";
import { object } from "../../support/objects.ts";

const EVALUATE = `
  import { FlagdProvider } from "@openfeature/flagd-provider";
  import { OpenFeature } from "@openfeature/server-sdk";
  await OpenFeature.setProviderAndWait(new FlagdProvider());
  console.log(JSON.stringify(await OpenFeature.getClient().getBooleanDetails("new-search", false)));
  process.exit(0);`;

onCluster(
  "admission",
  (cluster) => {
    function admitted(annotations, { namespace = "shop", owner = "ReplicaSet", spec = {} } = {}) {
      const ownerReferences = [{ apiVersion: "apps/v1", kind: owner, name: "web", uid: "1" }];
      const body = object(`Pod ${namespace}/p`, {
        metadata: { annotations, ownerReferences },
        spec: { containers: [{ name: "app", image: "a" }], ...spec },
      });
      return cluster.sandbox.connection.json({
        method: "POST",
        path: collectionPath(kinds.Pod, namespace),
        query: { dryRun: "All" },
        body,
      });
    }
    const envOf = async (annotations) => (await admitted(annotations)).spec.containers[0].env ?? [];
    const configuration = (spec) => object("InProcessConfiguration shop/one", { spec });

    test("the real flagd provider evaluates the example's flag from the injected variables alone", async () => {
      const file = join(cluster.sandbox.plane.folder, "flags.json");
      const example = documentsOf(readFileSync("examples/feature-flags.yaml", "utf8"));
      writeFileSync(file, example.find(({ kind }) => kind === "ConfigMap").data["flags.json"]);
      await cluster.apply(configuration({ offlineFlagSourcePath: file }));
      const env = Object.fromEntries((await envOf(asksForFlags("one"))).map(({ name, value }) => [name, value]));
      // Without a file the provider would call a host.
      expect(env).toMatchObject({ FLAGD_RESOLVER: "in-process", FLAGD_OFFLINE_FLAG_SOURCE_PATH: file });
      const printed = execFileSync(process.execPath, ["--input-type=module", "--eval", EVALUATE], {
        env,
        encoding: "utf8",
      });
      expect(JSON.parse(printed)).toMatchObject({ value: true, variant: "on", reason: "STATIC" });
    });

    test("a configuration counts as soon as it is made, and its edit and its deletion are seen", async () => {
      const host = () => envOf(asksForFlags("one")).then(([{ value }]) => value, String);
      await expect.poll(host).toContain("InProcessConfiguration shop/one not found");
      await cluster.apply(configuration({ host: "first" }));
      expect(await host()).toBe("first");
      await cluster.apply(configuration({ host: "second" }));
      await expect.poll(host).toBe("second");
      await cluster.delete(configuration());
      await expect.poll(host).toContain("not found");
    });

    test.skipIf(!hasRigs)(
      "the chart's registrations change a pod once, and hold back only workloads' pods",
      async () => {
        const registration = renderChart({ "webhook.deniedNamespaces[0]": "denied" }).find(
          ({ kind }) => kind === "MutatingWebhookConfiguration",
        );
        expect(registration.webhooks.map(({ failurePolicy }) => failurePolicy)).toEqual(["Fail", "Ignore", "Ignore"]);
        const { webhooks: original } = await cluster.get("MutatingWebhookConfiguration sandbox");
        const register = (webhooks) => cluster.patch("MutatingWebhookConfiguration sandbox", { webhooks });
        const calling = (clientConfig) =>
          register(registration.webhooks.map((webhook) => ({ ...webhook, clientConfig })));
        const both = { ...keys({ workload: "web" }), ...asksForFlags("one") };
        const envVars = [
          { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
          { name: "CPU", valueFrom: { resourceFieldRef: { resource: "limits.cpu" } } },
          { name: "MEMORY", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1024Ki" } } },
          { name: "EMPTY", value: "" },
        ];
        await cluster.apply(optedIn(), optedIn("denied"), configuration({ envVars }));

        await calling({ url: `https://127.0.0.1:${await freePort()}/mutate-v1-pod` });
        const outcome = (options) =>
          admitted(both, options).then(({ spec }) => spec.containers[0].env ?? "untouched", String);
        await expect.poll(outcome).toContain('failed calling webhook "gates.');
        const spared = [
          { owner: "Job" },
          { namespace: "kuadrant-system" },
          { namespace: "kube-system" },
          { namespace: "denied" },
        ];
        expect(await Promise.all(spared.map(outcome))).toEqual(spared.map(() => "untouched"));
        // The CNI's pods start, unless they ask for checks themselves.
        const infrastructure = [{ hostNetwork: true }, { priorityClassName: "system-node-critical" }];
        const named = { "app.kubernetes.io/name": "cni" };
        const gatesOf = (annotations) =>
          Promise.all(
            infrastructure.map((spec) =>
              admitted(annotations, { spec }).then(
                ({ spec }) => spec.schedulingGates?.length ?? 0,
                () => "refused",
              ),
            ),
          );
        expect([await gatesOf(named), await gatesOf(both)]).toEqual([
          [0, 0],
          ["refused", "refused"],
        ]);

        await calling(original[0].clientConfig);
        await expect.poll(async () => (await outcome()).length).toBe(10);
        expect((await admitted(both)).spec.schedulingGates).toEqual([{ name: GATE }]);
        expect(await outcome({ owner: "Job" })).toHaveLength(10);
        await expect.poll(() => gatesOf(named)).toEqual([1, 1]);
        await register(original);
      },
    );

    test("with a registration, it answers only at that one's path, and follows a change of it", async () => {
      const [secret, port] = [await certificateFor("sluice.kuadrant-system.svc"), await freePort()];
      const [cert, key] = ["tls.crt", "tls.key"].map((name) => join(cluster.sandbox.plane.folder, `hidden-${name}`));
      writeFileSync(cert, secret["tls.crt"]);
      writeFileSync(key, secret["tls.key"]);
      const service = (path) => ({ namespace: "kuadrant-system", name: "sluice", path });
      const register = (path) =>
        cluster.apply(
          object("MutatingWebhookConfiguration sluice", {
            webhooks: [
              {
                name: "a.sluice.internal",
                admissionReviewVersions: ["v1"],
                sideEffects: "None",
                clientConfig: { service: service(path) },
              },
            ],
          }),
        );
      async function statusAt(path) {
        const options = {
          host: "127.0.0.1",
          port,
          path,
          method: "POST",
          ca: secret["ca.crt"],
          servername: "sluice.kuadrant-system.svc",
        };
        const [reply] = await once(request(options).end("{}"), "response");
        return reply.resume().statusCode;
      }
      await register("/mutate-v1-pod/first");
      await cluster.stopSluice();
      await cluster.startSluice({}, [
        "run",
        `--webhook-port=${port}`,
        `--tls-cert=${cert}`,
        `--tls-key=${key}`,
        "--webhook-registration=sluice",
      ]);
      // The empty review gets a 400 only where it is read.
      expect(await Promise.all(["/mutate-v1-pod/first", "/mutate-v1-pod", "/"].map(statusAt))).toEqual([400, 404, 404]);
      await register("/mutate-v1-pod/second");
      expect([await statusAt("/mutate-v1-pod/second"), await statusAt("/mutate-v1-pod/first")]).toEqual([400, 404]);
    });

    test("a renewed certificate is taken up without a restart, and a broken one is not", async () => {
      const folder = join(cluster.sandbox.plane.folder, "tls");
      const newSecret = () => certificateFor("sluice.kuadrant-system.svc");
      /** As the kubelet does it. */
      function mount(name, secret) {
        mkdirSync(join(folder, name), { recursive: true });
        for (const [file, data] of Object.entries(secret)) writeFileSync(join(folder, name, file), data);
        symlinkSync(name, join(folder, "next"));
        renameSync(join(folder, "next"), join(folder, "data"));
      }
      const [first, second, port] = [await newSecret(), await newSecret(), await freePort()];
      async function isTrustedBy(secret) {
        const ca = secret["ca.crt"];
        const socket = connect({ host: "127.0.0.1", port, ca, servername: "sluice.kuadrant-system.svc" });
        return once(socket, "secureConnect")
          .then(
            () => true,
            () => false,
          )
          .finally(() => socket.destroy());
      }
      mount("first", first);
      const files = [`--tls-cert=${folder}/data/tls.crt`, `--tls-key=${folder}/data/tls.key`];
      await cluster.startSluice({}, ["run", `--webhook-port=${port}`, ...files]);
      mount("mismatched", { ...second, "tls.key": first["tls.key"] });
      await expect.poll(() => cluster.log().map(({ msg }) => msg)).toContain("keeping the old certificate");
      expect([await isTrustedBy(first), await isTrustedBy(second)]).toEqual([true, false]);
      mount("second", second);
      await expect.poll(() => isTrustedBy(second)).toBe(true);
    });
  },
  { servesWebhook: true },
);
