import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { customResourceDefinitions, definitions } from "../../shared/api/crds.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { collectionPath } from "../../shared/kube/requests.ts";
import { describeIssues } from "../../shared/util/errors.ts";
import { documentsOf, hasRigs, renderChart, UPSTREAM } from "../rigs/rigs.ts";
import { onCluster } from "../support/cluster.ts";
import { apiKey } from "../support/data-plane/auth.ts";
import { dnsPolicy } from "../support/listeners.ts";
import { limit, object, policy, targetRef } from "../support/objects.ts";

const SCHEMAS = Object.fromEntries(definitions.map(({ kind, spec }) => [kind.kind, spec]));

const printed = documentsOf(execFileSync(process.execPath, [SLUICE_COMMAND, "crds"], { encoding: "utf8" }));
const limits = { l: limit(1) };
const ranged = (range) => ({ provider: { name: "p" }, query: "up", fetchIntervalSeconds: 10, range });
const target = targetRef("Gateway gw");
const rules = apiKey();
const identifying = (rule) => ({ targetRef: target, rules: { authentication: { a: rule } } });

/** The fields of their schema that ours would drop, refuse or default in another way. */
function differences(theirs, ours, path) {
  const traits = ({ type = "int-or-string", default: initial, enum: choices }) =>
    JSON.stringify([type, initial, choices]);
  if (!ours || traits(ours) !== traits(theirs)) return [path];
  const childrenOf = (schema) => ({ ...schema.properties, "*": schema.additionalProperties, "[]": schema.items });
  const keepsAll = ours["x-kubernetes-preserve-unknown-fields"];
  return [
    ...(ours.required ?? [])
      .filter((name) => !theirs.required?.includes(name))
      .map((name) => `${path}.${name} is required`),
    ...Object.entries(childrenOf(theirs)).flatMap(([name, child]) => {
      const ourChild = childrenOf(ours)[name];
      return !child || (keepsAll && !ourChild) ? [] : differences(child, ourChild, `${path}.${name}`);
    }),
  ];
}

onCluster(
  "sluice crds",
  (cluster) => {
    const dryRun = (body) =>
      cluster.sandbox.connection.json({
        method: "POST",
        path: collectionPath(body, "shop"),
        query: { dryRun: "All", fieldValidation: "Strict" },
        body: { ...body, metadata: { ...body.metadata, namespace: "shop" } },
      });

    test("prints the very CRDs that this control plane has", () => {
      expect(printed).toEqual(customResourceDefinitions());
    });

    test.each([
      ["Limitador", { replicas: 2, storage: { disk: {} } }, "disk storage does not allow multiple replicas"],
      [
        "Limitador",
        { pdb: { minAvailable: 0, maxUnavailable: "1%" } },
        "maxUnavailable and minAvailable are mutually exclusive",
      ],
      [
        "TokenRateLimitPolicy",
        { targetRef: { ...target, kind: "GRPCRoute" }, limits },
        "are 'HTTPRoute' and 'Gateway'",
      ],
      [
        "AuthPolicy",
        { targetRef: { ...target, kind: "Service" }, rules },
        "are 'HTTPRoute', 'GRPCRoute', and 'Gateway'",
      ],
      [
        "AuthPolicy",
        { targetRef: target, defaults: { rules }, when: [] },
        "Implicit and explicit defaults are mutually exclusive",
      ],
      [
        "AuthPolicy",
        { targetRef: target, overrides: { rules }, patterns: {} },
        "Implicit defaults and explicit overrides are",
      ],
      [
        "AuthPolicy",
        { targetRef: target, overrides: { rules }, defaults: { rules } },
        "Explicit overrides and explicit defaults are",
      ],
      [
        "AuthPolicy",
        { targetRef: target, rules: { response: { success: {} } } },
        "At least one spec.rules must be defined",
      ],
      [
        "AuthPolicy",
        { targetRef: target, defaults: { rules: { metadata: {} } } },
        "At least one spec.defaults.rules must be defined",
      ],
      ["AuthPolicy", { targetRef: target, overrides: {} }, "At least one spec.overrides.rules must be defined"],
      ["AuthPolicy", identifying({ jwt: { jwksUrl: "a", issuerUrl: "b" } }), "Use one of: jwksUrl, issuerUrl"],
      [
        "AuthPolicy",
        identifying({ x509: { selector: {}, source: { xfccHeader: "a", expression: "" } } }),
        "Use one of: xfccHeader, clientCertHeader, expression",
      ],
      ["AuthPolicy", { targetRef: target, rules: { response: { unauthorized: { code: 200 } } } }, "unauthorized.code"],
      ["PlanPolicy", { targetRef: target, plans: [{ tier: "a" }] }, "plans[0].predicate"],
      [
        "TelemetryPolicy",
        { targetRef: { ...target, kind: "HTTPRoute" }, metrics: { default: { labels: { a: "1" } } } },
        "value is 'Gateway'",
      ],
      ["TelemetryPolicy", { targetRef: target, metrics: { default: { labels: {} } } }, "metrics.default.labels"],
      ["TLSPolicy", { targetRef: { ...target, kind: "HTTPRoute" }, issuerRef: { name: "ca" } }, "values are 'Gateway'"],
      ["TLSPolicy", { targetRef: target, issuerRef: { name: "ca", kind: "Vault" } }, "Invalid issuerRef.kind"],
      ["TLSPolicy", { targetRef: target, issuerRef: { name: "ca" }, usages: ["everything"] }, "usages[0]"],
      ["DNSPolicy", { targetRef: target, delegate: true, providerRefs: [] }, "are mutually exclusive"],
      ["DNSPolicy", { targetRef: target, healthCheck: { port: 81 } }, "Only ports 80, 443, 1024-49151"],
      ["DNSPolicy", { targetRef: target, healthCheck: { protocol: "TCP" } }, "Only HTTP or HTTPS"],
      ["DNSPolicy", { targetRef: target, healthCheck: { failureThreshold: 0 } }, "must be greater than 0"],
      ["DNSPolicy", { targetRef: target, healthCheck: { path: "health" } }, "healthCheck.path"],
      ["DNSPolicy", { targetRef: target, loadBalancing: { geo: "E", defaultGeo: true } }, "loadBalancing.geo"],
      ["KeptnTaskDefinition", undefined, "Either Container, Python, or Deno field must be defined"],
      ["KeptnTaskDefinition", { retries: 1 }, "Either Container, Python, or Deno field must be defined"],
      ["KeptnTaskDefinition", { deno: {}, container: { name: "a" } }, "Only one of Container, Python, or Deno field"],
      ["KeptnTaskDefinition", { deno: {}, timeout: "5" }, "timeout"],
      ["KeptnTaskDefinition", { deno: {}, function: {} }, "Only one of Container, Python, or Deno field"],
      ["KeptnEvaluationDefinition", { objectives: [{ evaluationTarget: ">1" }] }, "keptnMetricRef is required"],
      ["KeptnMetric", ranged({ interval: "5 minutes" }), "The time interval cannot be parsed"],
      ["KeptnMetric", ranged({ step: "1d", aggregation: "max" }), "The time interval cannot be parsed"],
      ["KeptnMetric", ranged({ interval: "1h1.5µs", step: "1m" }), "Aggregation field is required"],
      ["KeptnMetric", ranged({ aggregation: "max" }), "Step interval is required"],
      ["KeptnMetric", ranged({ storedResults: 256 }), "storedResults"],
      ["InProcessConfiguration", { cache: "fifo" }, "cache"],
      ["Limitador", { verbosity: 5 }, "verbosity"],
      ["Limitador", { resourceRequirements: { limits: { cpu: "lots" } } }, "resourceRequirements.limits.cpu"],
      [
        "Kuadrant",
        { limitador: { replicas: 2, storage: { disk: {} } } },
        "disk storage does not allow multiple replicas",
      ],
      ["Kuadrant", { limitadorManagement: "Some" }, "limitadorManagement"],
      ["RateLimitPolicy", { targetRef: { ...target, group: "apps" }, limits }, "Invalid targetRef.group"],
      ["RateLimitPolicy", { targetRef: { ...target, kind: "Service" }, limits }, "Invalid targetRef.kind"],
      [
        "RateLimitPolicy",
        { targetRef: target, limits, defaults: { limits } },
        "Implicit and explicit defaults are mutually exclusive",
      ],
      [
        "RateLimitPolicy",
        { targetRef: target, overrides: { limits }, defaults: { limits } },
        "Overrides and explicit defaults are",
      ],
      ["RateLimitPolicy", { targetRef: target, overrides: { limits }, limits }, "Overrides and implicit defaults are"],
      ["RateLimitPolicy", { targetRef: target, limits: {} }, "At least one spec.limits must be defined"],
      ["RateLimitPolicy", { targetRef: target, defaults: {} }, "At least one spec.defaults.limits must be defined"],
      [
        "RateLimitPolicy",
        { targetRef: target, overrides: { limits: {} } },
        "At least one spec.overrides.limits must be defined",
      ],
      [
        "RateLimitPolicy",
        { targetRef: target, limits: { l: { rates: [{ limit: 1, window: "1d" }] } } },
        "rates[0].window",
      ],
    ])("the API server and the schema both refuse %s %j", async (kind, spec, message) => {
      await expect(dryRun(object(`${kind} shop/a`, { spec }))).rejects.toThrow(message);
      expect(describeIssues(SCHEMAS[kind].safeParse(spec ?? {}).error)).toContain(message);
    });

    test.each([
      [undefined, true, "can't be set to true if unset"],
      [true, undefined, "can't be unset if true"],
      [false, true, "delegate is immutable"],
    ])("a DNSPolicy's delegate cannot go from %s to %s", async (before, after, message) => {
      await cluster.apply(dnsPolicy("p", "Gateway gw", { delegate: before }));
      await expect(cluster.apply(dnsPolicy("p", "Gateway gw", { delegate: after }))).rejects.toThrow(message);
    });

    test("kubectl get -o wide shows a policy's target and conditions", async () => {
      await cluster.apply(policy("p", "HTTPRoute toys#list", { limits }));
      const condition = (type, status, reason) => ({
        type,
        status,
        reason,
        message: "why",
        lastTransitionTime: "2026-01-01T00:00:00Z",
      });
      const conditions = [condition("Accepted", "True", "Accepted"), condition("Enforced", "False", "Overridden")];
      await cluster.patch("RateLimitPolicy shop/p", { status: { conditions } }, { subresource: "/status" });
      const accept = "application/json;as=Table;g=meta.k8s.io;v=v1";
      const { rows } = await cluster.sandbox.connection.json({ path: collectionPath(kinds.RateLimitPolicy), accept });
      expect(rows[0].cells.slice(0, -1)).toEqual(["p", "True", "False", "HTTPRoute", "toys", "list"]);
    });

    test.skipIf(!hasRigs)(
      "on CRDs without rules, as Keptn's are, the chart's policies refuse what its webhook did",
      async () => {
        const bad = {
          "spec: Forbidden! Either Container": object("KeptnTaskDefinition shop/none", { spec: { retries: 1 } }),
          "spec: Forbidden! Only one of": object("KeptnTaskDefinition shop/two", { spec: { deno: {}, python: {} } }),
          "spec.range: Forbidden! The time interval": object("KeptnMetric shop/m", {
            spec: ranged({ interval: "5mins" }),
          }),
          "spec.range: Forbidden! Aggregation": object("KeptnMetric shop/n", { spec: ranged({ step: "1m" }) }),
        };
        const crds = printed.filter(({ spec }) => ["KeptnTaskDefinition", "KeptnMetric"].includes(spec.names.kind));
        const withoutRules = JSON.stringify(crds, (key, value) =>
          key === "x-kubernetes-validations" ? undefined : value,
        );
        onTestFinished(() => cluster.sandbox.installCrds(crds));
        await cluster.sandbox.installCrds(JSON.parse(withoutRules));
        const answerTo = (body) => dryRun(body).then(() => "accepted", String);
        await expect.poll(() => Promise.all(Object.values(bad).map(answerTo))).toEqual(Array(4).fill("accepted"));
        const old = { ...Object.values(bad)[0], metadata: { namespace: "shop", name: "old" } };
        await cluster.apply(old, ...renderChart({}).filter(({ kind }) => kind.startsWith("ValidatingAdmissionPolicy")));

        for (const [message, body] of Object.entries(bad)) await expect.poll(() => answerTo(body)).toContain(message);
        const good = [
          object("KeptnTaskDefinition shop/one", { spec: { deno: {} } }),
          object("KeptnMetric shop/m", { spec: ranged() }),
        ];
        expect(await Promise.all(good.map(answerTo))).toEqual(["accepted", "accepted"]);
        await cluster.patch("KeptnTaskDefinition shop/old", { metadata: { labels: { still: "editable" } } });
      },
    );

    describe.skipIf(!existsSync(UPSTREAM))(`against ${UPSTREAM}`, () => {
      test("every sample is accepted and loses no field", async () => {
        const files = readdirSync(join(UPSTREAM, "samples"), { recursive: true }).filter((file) =>
          file.endsWith(".yaml"),
        );
        const samples = files
          .flatMap((file) => documentsOf(readFileSync(join(UPSTREAM, "samples", file), "utf8")))
          .filter((sample) => SCHEMAS[sample?.kind] && sample.spec)
          // Kuadrant's own CRD refuses the sample with this window too.
          .filter((sample) => !JSON.stringify(sample).includes('"window":"1d"'));
        expect(new Set(samples.map(({ kind }) => kind)).size).toBeGreaterThan(8);
        for (const sample of samples) {
          const { spec } = await dryRun(sample);
          expect(spec).toMatchObject(sample.spec);
          expect(SCHEMAS[sample.kind].parse(sample.spec)).toEqual(spec);
        }
      });

      const originalOf = ({ name }) =>
        ["crds", "edge-crds"].map((folder) => join(UPSTREAM, folder, `${name}.yaml`)).find(existsSync);
      const withOriginal = printed.filter(({ metadata }) => originalOf(metadata));

      test.each(withOriginal)("$metadata.name has every field that the original has", ({ metadata, spec }) => {
        const [theirs] = documentsOf(readFileSync(originalOf(metadata), "utf8"));
        const partOf = ({ versions }, part) =>
          versions.find(({ storage }) => storage).schema.openAPIV3Schema.properties[part];
        expect(
          ["spec", "status"].flatMap((part) => differences(partOf(theirs.spec, part), partOf(spec, part), part)),
        ).toEqual([]);
        expect(spec.names).toEqual(theirs.spec.names);
        const columnsOf = ({ versions }) =>
          versions
            .find(({ storage }) => storage)
            .additionalPrinterColumns?.map(({ name, type, priority }) => [name, type, Boolean(priority)]);
        if (columnsOf(theirs.spec)) expect(columnsOf(spec)).toEqual(columnsOf(theirs.spec));
      });

      test.each(printed.filter(({ spec }) => spec.group.endsWith("keptn.sh")))(
        "$metadata.name serves every version of the original, and prunes none of their fields",
        ({ metadata, spec }) => {
          const [theirs] = documentsOf(readFileSync(join(UPSTREAM, "crds", `${metadata.name}.yaml`), "utf8"));
          const namesOf = ({ versions }) => versions.map(({ name }) => name).sort();
          expect(namesOf(spec)).toEqual(namesOf(theirs.spec));
          const ours = spec.versions[0].schema.openAPIV3Schema.properties;
          const lost = theirs.spec.versions.flatMap(
            ({
              name,
              schema: {
                openAPIV3Schema: { properties },
              },
            }) => ["spec", "status"].flatMap((part) => differences(properties[part], ours[part], `${name} ${part}`)),
          );
          expect(lost).toEqual([]);
        },
      );
    });
  },
  { startsSluice: false },
);
