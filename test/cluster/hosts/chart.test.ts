import { createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { customResourceDefinitions } from "../../../shared/api/crds.ts";
import { formatRef } from "../../../shared/api/object.ts";
import { collectionPath, objectPath } from "../../../shared/kube/requests.ts";
import { release, SECRET_PATH, secretsOf, sync, webhookPaths } from "../../rigs/release.ts";
import { documentsOf, helm, isLongRun, renderChart, UPSTREAM } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { object } from "../../support/objects.ts";

const SQS = {
  "aws.queueUrl": "https://sqs.eu-west-1.amazonaws.com/1/sluice.fifo",
  "aws.roleArn": "arn:aws:iam::1:role/watcher",
};
const EXTRAS = {
  "imagePullSecrets[0]": "pull",
  "image.tag": 20260101,
  "settings.SLUICE_RESYNC_SECONDS": 3600,
  "nodeSelector.pool": "a",
};
const OWN_CERTIFICATE = { "webhook.certificate.existingSecret": "mine", "webhook.certificate.caBundle": "PEM" };
const FENCED = {
  "networkPolicy.enabled": true,
  "networkPolicy.webhookFrom[0].ipBlock.cidr": "172.16.0.0/28",
  "networkPolicy.egress[0].ports[0].port": 443,
  "webhook.port": 10_250,
};
const MODES = [
  { mode: "embedded" },
  { mode: "embedded", ...SQS, ...EXTRAS, ...FENCED },
  { mode: "lambda", ...SQS },
  { mode: "embedded", "settings.SLUICE_FUNCTIONS": "limitador" },
  { mode: "embedded", "webhook.allowedNamespaces[0]": "shop", ...OWN_CERTIFICATE },
  { mode: "knative", "knative.registrySecret": "clusters" },
  { mode: "remote", functionsUrl: "https://f.example", "token.existingSecret": "t", "settings.SLUICE_CLUSTER": "a" },
  { mode: "knative", ...SQS, ...EXTRAS, ...FENCED },
];
const KNATIVE_CRD = join(UPSTREAM, "crds", "services.serving.knative.dev.yaml");

const isKnative = ({ apiVersion }) => apiVersion.startsWith("serving.knative.dev");

onCluster(
  "the chart",
  (cluster) => {
    const dryRun = (body) =>
      cluster.sandbox.connection.json({
        method: "PATCH",
        path: objectPath(body),
        query: { dryRun: "All", fieldValidation: "Strict", fieldManager: "helm", force: "true" },
        contentType: "application/apply-patch+yaml",
        body,
      });

    test.each(MODES)("%j passes lint and a server-side dry run, and its pods are restricted", async (values) => {
      expect(helm("lint", ["--strict", "infra/chart"], values)).toContain("0 chart(s) failed");
      await cluster.patch("Namespace kuadrant-system", {
        metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
      });
      const rendered = renderChart(values);
      for (const item of rendered.filter((item) => !isKnative(item))) await dryRun(item);
      const templates = rendered.flatMap(({ spec }) => spec?.template ?? []);
      expect(templates).toHaveLength(values.mode === "knative" ? 4 : 3);
      for (const { spec } of templates) {
        const { timeoutSeconds, ...podSpec } = spec;
        // Knative fills in the port of a probe.
        const containers = spec.containers.map(({ livenessProbe, readinessProbe, ...container }) => container);
        const pod = await dryRun(object("Pod kuadrant-system/p", { spec: { ...podSpec, containers } }));
        expect(pod.spec.containers[0].image).toBe(`sluice:${values["image.tag"] ?? manifest.version}`);
      }
    });

    test.skipIf(!existsSync(KNATIVE_CRD))(
      "the Knative Service passes Knative's own CRD, is private, and scales to zero",
      async () => {
        await cluster.sandbox.installCrds(documentsOf(readFileSync(KNATIVE_CRD, "utf8")));
        for (const values of MODES.filter(({ mode }) => mode === "knative")) {
          const { metadata, spec } = await dryRun(renderChart(values).find(isKnative));
          expect(metadata.labels["networking.knative.dev/visibility"]).toBe("cluster-local");
          expect(spec.template.metadata.annotations["autoscaling.knative.dev/min-scale"]).toBe("0");
        }
      },
    );

    test.each([
      [{ mode: "lambda" }, "queueUrl"],
      [{ mode: "remote", functionsUrl: "https://f.example", "token.existingSecret": "t" }, "SLUICE_CLUSTER"],
      [{ mode: "cloud" }, "mode"],
      [{ replica: 2 }, "replica"],
      [{ "webhook.port": 8080 }, "port"],
      [{ "webhook.certificate.existingSecret": "mine" }, "webhook.certificate.caBundle"],
      [
        { "webhook.certificate.existingSecret": "mine", "webhook.certificate.certManager.enabled": true },
        "existingSecret",
      ],
      [{ "settings.SLUICE_TOKEN": "plain" }, "SLUICE_TOKEN"],
    ])("%j is refused", (values, named) => {
      expect(() => renderChart(values)).toThrow(named);
    });

    test("each source of a certificate reaches both the pods and the registration", () => {
      const wiring = (values) => {
        const rendered = renderChart(values);
        const named = (wanted) => rendered.findLast(({ kind }) => kind === wanted);
        const { metadata, webhooks } = named("MutatingWebhookConfiguration");
        const trust =
          metadata.annotations?.["cert-manager.io/inject-ca-from"] ?? atob(webhooks[1].clientConfig.caBundle);
        return [named("Deployment").spec.template.spec.volumes[0].secret.secretName, trust, named("Certificate")];
      };
      expect(wiring(OWN_CERTIFICATE)).toEqual(["mine", "PEM", undefined]);
      expect(wiring({ "webhook.certificate.certManager.enabled": true })).toMatchObject([
        "sluice-issued",
        "kuadrant-system/sluice",
        {
          metadata: { name: "sluice" },
          spec: { secretName: "sluice-issued", dnsNames: ["sluice.kuadrant-system.svc"] },
        },
      ]);
    });

    test("the network policies select Sluice's pods, and open only the ports that are asked for", () => {
      const rendered = renderChart({ mode: "knative", ...FENCED });
      const [watcher, functions] = rendered.filter(({ kind }) => kind === "NetworkPolicy").map(({ spec }) => spec);
      const { metadata, spec } = rendered.find(({ kind }) => kind === "Deployment").spec.template;
      expect(spec.containers[0]).toMatchObject({
        args: expect.arrayContaining(["--webhook-port=10250"]),
        ports: expect.arrayContaining([{ name: "webhook", containerPort: 10_250 }]),
      });
      expect(watcher).toMatchObject({
        podSelector: { matchLabels: metadata.labels },
        policyTypes: ["Ingress", "Egress"],
        ingress: [{ ports: [{ port: "webhook" }], from: [{ ipBlock: { cidr: "172.16.0.0/28" } }] }],
        egress: [
          { ports: [{ port: 53 }, { port: 53 }] },
          { to: functions.ingress[0].from },
          { ports: [{ port: 443 }] },
        ],
      });
      expect(Object.values(functions.podSelector.matchLabels)).toEqual([rendered.find(isKnative).metadata.name]);
      const closed = renderChart({ "networkPolicy.enabled": true, "settings.SLUICE_FUNCTIONS": "limitador" });
      expect(closed.find(({ kind }) => kind === "NetworkPolicy").spec).toMatchObject({
        policyTypes: ["Ingress"],
        ingress: [],
      });
    });

    test("a function that is not chosen gets no role and no webhook", () => {
      const chosen = renderChart({ "settings.SLUICE_FUNCTIONS": "limitador" });
      const names = (wanted) => chosen.filter(({ kind }) => kind === wanted).map(({ metadata }) => metadata.name);
      expect([names("ClusterRole"), names("MutatingWebhookConfiguration")]).toEqual([
        ["sluice-limitador", "sluice-watcher", "sluice-crds"],
        [],
      ]);
    });

    test("functions that have a registry get it mounted, and may list their own cluster for a resync", () => {
      const rendered = renderChart({ mode: "knative", "knative.registrySecret": "clusters" });
      const { volumes, containers } = rendered.find(isKnative).spec.template.spec;
      expect([volumes[0].secret.secretName, containers[0].env.at(-1)]).toEqual([
        "clusters",
        { name: "SLUICE_REGISTRY_DIR", value: containers[0].volumeMounts[0].mountPath },
      ]);
      expect(rendered.find(({ roleRef }) => roleRef?.name === "sluice-resync").subjects[0].name).toBe(
        "sluice-functions",
      );
    });

    test("in Lambda mode the watcher can only list and watch, and the groups of EKS have their functions' rights", async () => {
      await cluster.installRbac({ mode: "lambda", ...SQS });
      const can = async (who, verb) => {
        const path = collectionPath({ apiVersion: "authorization.k8s.io/v1", kind: "SubjectAccessReview" });
        const spec = { ...who, resourceAttributes: { verb, resource: "pods", namespace: "shop" } };
        return (await cluster.sandbox.connection.json({ method: "POST", path, body: { spec } })).status.allowed;
      };
      const rights = async (who) => [await can(who, "list"), await can(who, "patch")];
      await expect.poll(() => rights({ user: "system:serviceaccount:kuadrant-system:sluice" })).toEqual([true, false]);
      await expect.poll(() => rights({ groups: ["sluice:reconcile"] })).toEqual([true, true]);
      await expect.poll(() => rights({ groups: ["sluice:resync"] })).toEqual([true, false]);
    });

    test.runIf(isLongRun)(
      "an install leaves another's CRD alone, an upgrade and a rollback keep the secrets, and an uninstall keeps the CRDs",
      {
        timeout: 300_000,
      },
      async () => {
        const crds = customResourceDefinitions();
        const marks = () =>
          Promise.all(
            crds.map(
              async (crd) => (await cluster.sandbox.client.get(crd)).metadata.annotations?.["helm.sh/resource-policy"],
            ),
          );
        const secrets = () => secretsOf(cluster, "real-sluice", "tls");
        await cluster.sandbox.installCrds(crds.slice(0, 1));
        await release(cluster, "install", ["real", "infra/chart"]);
        const first = await secrets();
        expect(await webhookPaths(cluster, "real-sluice")).toEqual([SECRET_PATH]);
        expect(await cluster.get("ClusterRole real-sluice-crds")).toBeUndefined();

        await cluster.delete("MutatingWebhookConfiguration real-sluice");
        await release(cluster, "upgrade", ["real", "infra/chart"]);
        expect(await secrets()).toEqual(first);
        await release(cluster, "rollback", ["real"]);
        expect(await secrets()).toEqual(first);

        await cluster.delete("Secret kuadrant-system/real-sluice-tls");
        await release(cluster, "upgrade", ["real", "infra/chart"]);
        const renewed = await secrets();
        expect([renewed.token, renewed["tls.key"] === first["tls.key"]]).toEqual([first.token, false]);

        await release(cluster, "uninstall", ["real"]);
        expect([await marks(), await cluster.get("Secret kuadrant-system/real-sluice")]).toEqual([
          [undefined, ...crds.slice(1).map(() => "keep")],
          undefined,
        ]);
      },
    );

    test.runIf(isLongRun)(
      "rendered without a cluster, it holds no CRD and no secret, and its Jobs make only what is missing or their own",
      async () => {
        const [foreign, missing, own, ofHelm] = customResourceDefinitions().slice(1);
        const keep = { "helm.sh/resource-policy": "keep" };
        const edit = (crd, annotations) =>
          cluster.patch(formatRef(crd), [
            { op: "add", path: "/metadata/annotations", value: annotations },
            { op: "add", path: "/spec/names/categories", value: ["theirs"] },
          ]);
        for (const crd of [foreign, own, ofHelm]) await cluster.sandbox.apply(crd);
        await edit(foreign, { ...keep, "controller-gen.kubebuilder.io/version": "v1" });
        await edit(own, keep);
        await edit(ofHelm, { ...keep, "meta.helm.sh/release-name": "kuadrant-operator" });
        await cluster.delete(missing);
        await expect.poll(() => cluster.sandbox.client.get(missing)).toBeUndefined();

        const rendered = renderChart({ replicas: 0 });
        expect(renderChart({ replicas: 0 })).toEqual(rendered);
        expect(rendered.filter(({ kind, data }) => kind === "CustomResourceDefinition" || data)).toEqual([]);
        await sync(cluster, rendered);
        const first = await secretsOf(cluster, "sluice", "webhook");
        await sync(cluster, rendered);
        expect(await secretsOf(cluster, "sluice", "webhook")).toEqual(first);
        const certificate = new X509Certificate(atob(first["tls.crt"]));
        expect([
          certificate.subjectAltName,
          certificate.checkPrivateKey(createPrivateKey(atob(first["tls.key"]))),
        ]).toEqual(["DNS:sluice.kuadrant-system.svc", true]);
        const stored = await Promise.all([foreign, missing, own, ofHelm].map((crd) => cluster.sandbox.client.get(crd)));
        expect(stored.map(({ spec }) => spec.names.categories)).toEqual([["theirs"], undefined, undefined, ["theirs"]]);
      },
    );
  },
  { crds: [], startsSluice: false, needsRigs: true },
);
