// The flags function and the flagd sidecar. The tests that run flagd are skipped unless SLUICE_TEST_GATEWAY has it.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { endProcess, freePort, spawnLogged, until } from "../../../scripts/sandbox/processes.ts";
import { hasGateway, program } from "../../rigs/gateway.ts";
import { onCluster } from "../../support/cluster.ts";
import { cartFlag, featureFlag, flagSource, withSidecar } from "../../support/flags.ts";
import { object } from "../../support/objects.ts";

const EVALUATE = `
  import { FlagdProvider } from "@openfeature/flagd-provider";
  import { OpenFeature } from "@openfeature/server-sdk";
  await OpenFeature.setProviderAndWait(new FlagdProvider({ host: "127.0.0.1" }));
  console.log((await OpenFeature.getClient().getBooleanDetails("new-cart", false)).variant);
  process.exit(0);`;

const from = (provider, source = "cart") => [{ provider, source }];

onCluster(
  "flags",
  (cluster) => {
    const accepted = (reference) => cluster.conditionOf(reference, "Accepted");
    const podsOf = async (name) =>
      (await cluster.list("Pod", "shop")).filter(({ metadata }) => metadata.labels.app === name);
    const variantIn = async (configMap = "cart") =>
      Object.values((await cluster.get(`ConfigMap shop/${configMap}`))?.data ?? {}).map(
        (text) => JSON.parse(text).flags["new-cart"].defaultVariant,
      )[0];

    async function onePod(name) {
      await expect.poll(() => podsOf(name)).toHaveLength(1);
      return (await podsOf(name))[0];
    }

    async function mayRead(account, namespace) {
      const resourceAttributes = { group: "core.openfeature.dev", resource: "featureflags", verb: "list", namespace };
      const spec = {
        user: `system:serviceaccount:${account}:default`,
        groups: ["system:serviceaccounts", `system:serviceaccounts:${account}`],
        resourceAttributes,
      };
      const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
      return (await cluster.sandbox.connection.json({ method: "POST", path, body: { spec } })).status.allowed;
    }

    test("a file follows its FeatureFlag, its pods are told, and a mistake leaves the last good one", async () => {
      await cluster.apply(featureFlag(), flagSource(from("file")), withSidecar("web"));
      expect((await onePod("web")).spec.volumes).toContainEqual(expect.objectContaining({ name: "cart" }));
      await expect.poll(variantIn).toBe("on");
      await cluster.apply(featureFlag(cartFlag("off")));
      await expect.poll(variantIn).toBe("off");
      await expect.poll(async () => (await onePod("web")).metadata.annotations["sluice/flags-version"]).toBeDefined();

      await cluster.apply(featureFlag(cartFlag("of")));
      await expect
        .poll(() => accepted("FeatureFlag shop/cart"))
        .toMatch(/^False Invalid: spec.flagSpec.flags.*new-cart.*defaultVariant: "of" is none/);
      expect([await variantIn(), await mayRead("shop", "shop")]).toEqual(["off", false]);
      await cluster.expectRest();
    });

    test("a flagd may read the flags of its own namespace, and those of a shared one, for as long as it needs to", async () => {
      await cluster.apply(featureFlag(), flagSource(from("kubernetes")), withSidecar("web"));
      await onePod("web");
      await expect.poll(() => mayRead("shop", "shop")).toBe(true);
      expect([
        await mayRead("other", "shop"),
        await mayRead("shop", "kuadrant-system"),
        await mayRead("shop", ""),
      ]).toEqual([false, false, false]);

      const shared = "kuadrant-system/common";
      await cluster.apply(
        featureFlag(cartFlag("off"), shared),
        flagSource([...from("kubernetes", shared), ...from("file", shared)]),
      );
      await expect.poll(() => mayRead("shop", "kuadrant-system")).toBe(true);
      await expect
        .poll(async () => (await cluster.list("ConfigMap", "shop")).map(({ metadata }) => metadata.name))
        .toContainEqual(expect.stringMatching(/^kuadrant-system-common-/));
      const copy = (await cluster.list("ConfigMap", "shop")).find(({ metadata }) => metadata.name.includes("common"))
        .metadata.name;
      await cluster.apply(featureFlag(cartFlag("on"), shared));
      await expect.poll(() => variantIn(copy)).toBe("on");
      expect(await mayRead("shop", "shop")).toBe(true);

      await cluster.delete("Deployment shop/web");
      await expect.poll(() => podsOf("web")).toEqual([]);
      await cluster.delete(`FeatureFlag ${shared}`);
      await cluster.expectRest();
      expect([await cluster.get("RoleBinding shop/sluice-flags"), await variantIn(copy)]).toEqual([
        undefined,
        undefined,
      ]);
      await cluster.delete("RoleBinding kuadrant-system/sluice-flags");
    });

    test("a Flagd follows its spec and its source, and leaves a namesake alone", async () => {
      const exposed = {
        ingress: { enabled: true, hosts: ["flags.example.com"] },
        gatewayApiRoutes: { enabled: true, parentRefs: [{ name: "gw" }] },
      };
      const server = (name, fields) => object(`Flagd shop/${name}`, { spec: { featureFlagSource: "main", ...fields } });
      const namesake = object("Service shop/taken", { spec: { ports: [{ port: 1 }] } });
      await cluster.apply(namesake, server("taken"), server("flags", exposed));
      await expect
        .poll(() => accepted("Flagd shop/flags"))
        .toBe("False NotFound: spec.featureFlagSource: FeatureFlagSource shop/main does not exist");
      await cluster.apply(featureFlag(), flagSource(from("file"), { resources: { limits: { cpu: "0.5" } } }));
      await expect.poll(() => accepted("Flagd shop/flags")).toMatch(/^True/);
      expect(await accepted("Flagd shop/taken")).toBe("False NotOwned: Service shop/taken belongs to someone else");
      const outputs = () =>
        Promise.all(["Deployment", "Service", "Ingress", "HTTPRoute"].map((kind) => cluster.get(`${kind} shop/flags`)));
      expect((await outputs()).map(Boolean)).toEqual([true, true, true, true]);
      await cluster.expectRest();

      await cluster.apply(
        flagSource(from("http", "https://flags.example.com/a"), { port: 9013, probesEnabled: false }),
        server("flags"),
      );
      await expect.poll(async () => (await outputs()).map(Boolean)).toEqual([true, true, false, false]);
      await cluster.expectRest();
      const [
        {
          spec: { template },
        },
        service,
      ] = await outputs();
      expect([template.spec.volumes, template.spec.containers[0].livenessProbe]).toEqual([undefined, undefined]);
      expect(service.spec.ports[0]).toMatchObject({ name: "flagd", port: 8013, targetPort: 9013 });
    });

    test("rolloutOnChange restarts a Deployment once for each edit, and not for a restart of Sluice", async () => {
      const source = (port) => flagSource(from("grpc", "sync:8015"), { port, rolloutOnChange: true });
      await cluster.apply(
        source(1),
        flagSource(from("grpc", "sync:8015"), {}, "shop/other"),
        withSidecar("web"),
        withSidecar("quiet", "other"),
      );
      await Promise.all([onePod("web"), onePod("quiet")]);
      const generations = async () =>
        (await cluster.list("Deployment", "shop")).map(({ metadata }) => metadata.generation);
      await cluster.expectRest();
      expect(await generations()).toEqual([1, 1]);
      for (const port of [2, 3]) {
        await cluster.apply(source(port));
        await expect
          .poll(async () => (await podsOf("web")).map(({ spec }) => spec.initContainers[0].args[4]))
          .toContain(`${port}`);
      }
      await cluster.expectRest();
      expect(await generations()).toEqual([1, 3]);
    });

    test("a namespace that uses flagd-proxy gets its own, which no other namespace can reach", async () => {
      await cluster.apply(featureFlag(), flagSource(from("flagd-proxy")));
      const proxy = () =>
        Promise.all(
          ["Deployment", "Service", "NetworkPolicy"].map((kind) => cluster.get(`${kind} shop/sluice-flagd-proxy`)),
        );
      await expect.poll(async () => (await proxy()).every(Boolean)).toBe(true);
      await cluster.expectRest();
      expect([(await proxy())[2].spec.ingress, await mayRead("shop", "shop")]).toEqual([
        [{ from: [{ podSelector: {} }] }],
        true,
      ]);
      await cluster.delete("FeatureFlagSource shop/main");
      await expect.poll(async () => (await proxy()).some(Boolean)).toBe(false);
    });

    test.skipIf(!hasGateway || !existsSync(program("flagd"))).each(["kubernetes", "file", "flagd-proxy"])(
      "a real flagd with the sidecar's arguments and rights shows a real provider a change, from %s",
      async (provider) => {
        const { plane, connection } = cluster.sandbox;
        const ports = { port: await freePort(), managementPort: await freePort(), ofrepPort: await freePort() };
        await cluster.apply({
          apiVersion: "v1",
          kind: "ServiceAccount",
          metadata: { namespace: "shop", name: "default" },
        });
        await cluster.apply(featureFlag(), flagSource(from(provider), ports), withSidecar("web"));
        const { containers, initContainers } = (await onePod("web")).spec;
        await cluster.expectRest();
        const path = "/api/v1/namespaces/shop/serviceaccounts/default/token";
        const KUBECONFIG = join(plane.folder, "flagd.kubeconfig");
        plane.writeKubeconfig(
          KUBECONFIG,
          (await connection.json({ method: "POST", path, body: { spec: {} } })).status.token,
        );
        const variablesOf = ({ env }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
        const start = (name, args, env) => {
          const child = spawnLogged(program(name), args, join(plane.folder, `${name}.log`), {
            ...env,
            KUBECONFIG,
            HOME: plane.folder,
          });
          onTestFinished(() => endProcess(child));
        };

        // This plays the kubelet, for the volume, and the cluster's DNS.
        const folder = join(plane.folder, "flags");
        mkdirSync(join(folder, "shop_cart"), { recursive: true });
        async function mount() {
          for (const [name, text] of Object.entries((await cluster.get("ConfigMap shop/cart"))?.data ?? {}))
            writeFileSync(join(folder, "shop_cart", name), text);
        }
        const [proxyPort, proxyManagement] = [await freePort(), await freePort()];
        const local = (text) =>
          text
            .replace("/etc/flagd", folder)
            .replace("sluice-flagd-proxy.shop.svc.cluster.local", "127.0.0.1")
            .replace("8015", proxyPort);
        const proxy = (await cluster.get("Deployment shop/sluice-flagd-proxy"))?.spec.template.spec.containers[0];
        if (proxy) {
          start(
            "flagd-proxy",
            proxy.args.map((text) => local(text).replace("8016", proxyManagement)),
          );
          // flagd ends if its source does not answer, and here no kubelet starts it again.
          await until("flagd-proxy", () => fetch(`http://127.0.0.1:${proxyManagement}/readyz`));
        }
        await mount();
        start(
          "flagd",
          [...initContainers[0].args.map(local), `--sync-port=${await freePort()}`],
          variablesOf(initContainers[0]),
        );

        async function variant() {
          await mount();
          const options = { env: variablesOf(containers[0]), timeout: 5000 };
          return promisify(execFile)(process.execPath, ["--input-type=module", "--eval", EVALUATE], options).then(
            ({ stdout }) => stdout.trim(),
            String,
          );
        }
        await expect.poll(variant).toBe("on");
        await cluster.apply(featureFlag(cartFlag("off")));
        await expect.poll(variant).toBe("off");
      },
    );
  },
  { servesWebhook: true, settings: { SLUICE_FLAGS_SHARED_NAMESPACES: "kuadrant-system" } },
);
