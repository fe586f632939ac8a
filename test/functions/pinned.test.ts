// What a release stored, read by today's code. The files in pinned/ are never edited.
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { OverlayClient } from "../../cli/preview/overlay-client.ts";
import { readHistory } from "../../functions/data-plane/history/record.ts";
import { decodeWasm } from "../../functions/data-plane/output/wasm/decode.ts";
import { createReconcilers } from "../../functions/index.ts";
import { readMessage } from "../../functions/messages.ts";
import { definitions } from "../../shared/api/crds.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef } from "../../shared/api/object.ts";
import { parseAs } from "../../shared/api/parse.ts";
import { settle } from "../../shared/engine/settle.ts";
import { parseEntry } from "../../shared/fleet/entry.ts";
import { MemoryClient } from "../../shared/kube/memory-client.ts";
import { timerSchema } from "../../shared/queues/sqs/sqs-queue.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { changesOf } from "../support/memory.ts";

const FOLDER = new URL("../pinned/", import.meta.url);
const WITH_STATUS = {
  "0.1.0":
    "KeptnApp KeptnAppVersion KeptnEvaluation KeptnTask KeptnTaskDefinition KeptnWorkload KeptnWorkloadVersion Kuadrant Limitador RateLimitPolicy TokenRateLimitPolicy",
  "0.2.0":
    "AuthPolicy DNSPolicy KeptnApp KeptnAppVersion KeptnEvaluation KeptnMetric KeptnTask KeptnWorkload KeptnWorkloadVersion Kuadrant Limitador PlanPolicy RateLimitPolicy TLSPolicy TelemetryPolicy TokenRateLimitPolicy",
  "0.3.0":
    "AuthPolicy DNSPolicy FeatureFlag FeatureFlagSource Flagd KeptnApp KeptnAppVersion KeptnEvaluation KeptnMetric KeptnTask KeptnWorkload KeptnWorkloadVersion Kuadrant Limitador OIDCPolicy PlanPolicy RateLimitPolicy TLSPolicy TelemetryPolicy TokenRateLimitPolicy",
};

describe.each(readdirSync(FOLDER))("what %s stored", (release) => {
  const read = (file) => JSON.parse(readFileSync(new URL(`${release}/${file}`, FOLDER), "utf8"));
  const { messages, timers } = read("queue.json");
  const { savedAt, objects, settings = {} } = read("cluster.json");
  const reconcilers = createReconcilers(readSettings(settings));
  // A later function has work of its own to do.
  const itsFunctions = reconcilers.filter(({ name }) => messages.some((body) => JSON.parse(body).function === name));

  /** On the objects just as they were saved, versions included. */
  async function passesAfter(ms, change = (item) => item) {
    const saved = new (class extends MemoryClient {
      constructor() {
        const hadAuthorino = objects.some(({ kind }) => kind === "Authorino");
        super({ missingKinds: hadAuthorino ? [] : [kinds.Authorino, kinds.AuthConfig] });
        for (const item of objects) this.keep(change(item));
      }
    })();
    const now = new Date(Date.parse(savedAt) + ms);
    return settle(itsFunctions, new OverlayClient(saved, () => now), { now });
  }

  test("each message and timer is read whole", () => {
    expect(messages.map((body) => readMessage(body, reconcilers).value)).toEqual(
      messages.map((body) => JSON.parse(body)),
    );
    for (const body of timers) expect(timerSchema.parse(JSON.parse(body))).toEqual(JSON.parse(body));
  });

  test("each spec and status is read whole, and every kind that Sluice writes a status for has one", () => {
    const withStatus = new Set();
    for (const item of objects) {
      const definition = definitions.find(({ kind }) => kind.kind === item.kind);
      if (!definition) continue;
      const { value, problem } = parseAs(item, definition);
      expect([problem, value?.spec, value?.status], formatRef(item)).toEqual([undefined, item.spec, item.status]);
      if (item.status) withStatus.add(item.kind);
    }
    expect([...withStatus].sort().join(" ")).toBe(WITH_STATUS[release]);
  });

  // A misread mark would end the pause, release or re-follow a held pod, start a Job again or restart a wait.
  test("an upgrade that keeps the tiers' counters resets no counter, and writes only what gateways use", async () => {
    const annotations = release < "0.3" ? { "sluice/tier-counter": "shared" } : {};
    const reconciles = await passesAfter(0, (item) =>
      item.kind === "PlanPolicy" ? { ...item, metadata: { ...item.metadata, annotations } } : item,
    );
    const expected =
      /^\w+ (EnvoyFilter|WasmPlugin|AuthConfig|status of \w+Policy|ConfigMap kuadrant-system\/(topology|sluice-history))\b/;
    const others = changesOf(reconciles).filter((change) => !expected.test(change));
    expect([others, reconciles.flatMap(({ errors }) => errors)]).toEqual([[], []]);
  });

  test("an evaluation goes on when its interval is over, and not before", async () => {
    const attempts = async (minutes) =>
      changesOf(await passesAfter(minutes * 60_000)).filter((change) => change.includes("status of KeptnEvaluation"));
    expect([await attempts(58), await attempts(61)]).toEqual([[], [expect.any(String)]]);
  });
});

test("the registry's entries of 0.2.0 are read whole", () => {
  const { shop, depot } = JSON.parse(readFileSync(new URL("0.2.0/registry.json", FOLDER), "utf8"));
  expect([parseEntry(shop, {}), parseEntry(depot, {}).access]).toMatchObject([
    {
      access: { name: "shop", region: "eu-west-1", role: "arn:aws:iam::210987654321:role/sluice-access" },
      settings: { SLUICE_FUNCTIONS: ["limitador", "kuadrant", "rate-limits"], SLUICE_VERIFY_LIMITS: true },
    },
    { cluster: { server: "https://depot.example" }, user: { token: "t" } },
  ]);
});

test("the registry's entry of 0.3.0 is read whole", () => {
  const { shop } = JSON.parse(readFileSync(new URL("0.3.0/registry.json", FOLDER), "utf8"));
  expect(parseEntry(shop, {})).toMatchObject({
    access: { name: "shop", endpoint: "https://shop.example", ca: "Y2E=" },
    token: "the-token-of-shop",
    settings: { SLUICE_KUADRANT_NAMESPACE: "platform" },
  });
});

test("the history and the gateways' rules of 0.3.0 are read whole", () => {
  const { objects } = JSON.parse(readFileSync(new URL("0.3.0/cluster.json", FOLDER), "utf8"));
  const stored = objects.find(({ metadata }) => metadata.name === "sluice-history");
  const { items, baselines } = readHistory(stored);
  expect([items, [...baselines.values()].map((baseline) => baseline.length > 0)]).toEqual([
    JSON.parse(stored.data.changes),
    // The third gateway has no policy.
    [true, true, false],
  ]);
  const plugins = objects.filter(({ kind }) => kind === "WasmPlugin");
  expect(plugins.map(({ spec }) => decodeWasm(spec.pluginConfig).format)).toEqual(["own", "own"]);
});
