import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SLUICE_COMMAND } from "../../infra/sandbox/sandbox.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { kuadrantSpec } from "../../shared/api/kuadrant.ts";
import { limitadorSpec } from "../../shared/api/limitador.ts";
import { policySpec } from "../../shared/api/rate-limit-policy.ts";
import { describeIssues } from "../../shared/errors.ts";
import { collectionPath } from "../../shared/stores/requests.ts";
import { documentsOf, UPSTREAM } from "../rigs/rigs.ts";
import { onCluster } from "../support/cluster.ts";
import { limit, object, policy, targetRef } from "../support/objects.ts";

const SCHEMAS = { Limitador: limitadorSpec, Kuadrant: kuadrantSpec, RateLimitPolicy: policySpec };

const printed = documentsOf(execFileSync(process.execPath, [SLUICE_COMMAND, "crds"], { encoding: "utf8" }));
const limits = { l: limit(1) };
const target = targetRef("Gateway gw");

/** Every field of a schema, with its type, whether it is required, and its default and choices. */
function fieldsOf(schema, path = "") {
  const children = { ...schema.properties, "*": schema.additionalProperties, "[]": schema.items };
  const { type = "int-or-string", required = [], default: initial, enum: choices } = schema;
  const own = `${path} ${JSON.stringify([type, required.toSorted(), initial, choices])}`;
  return [
    own,
    ...Object.entries(children).flatMap(([name, child]) => (child ? fieldsOf(child, `${path}.${name}`) : [])),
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

    test.each([
      ["Limitador", { replicas: 2, storage: { disk: {} } }, "disk storage does not allow multiple replicas"],
      [
        "Limitador",
        { pdb: { minAvailable: 0, maxUnavailable: "1%" } },
        "maxUnavailable and minAvailable are mutually exclusive",
      ],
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
      expect(describeIssues(SCHEMAS[kind].safeParse(spec).error)).toContain(message);
    });

    test("kubectl get shows a policy's target and verdict", async () => {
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
      expect(rows[0].cells.slice(0, -1)).toEqual([
        "p",
        "HTTPRoute",
        "toys",
        "list",
        "True",
        "False",
        "Overridden",
        "why",
      ]);
    });

    describe.skipIf(!existsSync(UPSTREAM))(`against ${UPSTREAM}`, () => {
      test("every sample is accepted and loses no field", async () => {
        const files = readdirSync(join(UPSTREAM, "samples"), { recursive: true }).filter((file) =>
          file.endsWith(".yaml"),
        );
        const samples = files
          .flatMap((file) => documentsOf(readFileSync(join(UPSTREAM, "samples", file), "utf8")))
          .filter((sample) => SCHEMAS[sample?.kind]);
        expect(new Set(samples.map(({ kind }) => kind)).size).toBe(3);
        for (const sample of samples) {
          const { spec } = await dryRun(sample);
          expect(spec).toMatchObject(sample.spec);
          expect(SCHEMAS[sample.kind].parse(sample.spec)).toEqual(spec);
        }
      });

      test.each(printed)("$metadata.name has every field that Kuadrant's has", ({ metadata, spec }) => {
        const [theirs] = documentsOf(readFileSync(join(UPSTREAM, "crds", `${metadata.name}.yaml`), "utf8"));
        const fields = ({ versions: [{ schema }] }) =>
          ["spec", "status"].flatMap((part) => fieldsOf(schema.openAPIV3Schema.properties[part], part));
        const ours = new Set(fields(spec));
        expect(fields(theirs.spec).filter((field) => !ours.has(field))).toEqual([]);
      });
    });
  },
  { crds: printed, startsSluice: false },
);
