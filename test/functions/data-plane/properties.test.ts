import { evaluate } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { formatRef } from "../../../shared/api/object.ts";
import { celString } from "../../../shared/cel/syntax.ts";
import { runReconcile } from "../../../shared/engine/run.ts";
import { limitsFile } from "../../../shared/kuadrant/limits-file.ts";
import { graphs } from "../../support/data-plane/graphs.ts";
import { ruleSetsOf } from "../../support/data-plane/kuadrant-configs.ts";
import { changesOf, memoryCluster, NOW, removeStranded, tellsOfThePast } from "../../support/memory.ts";
import { ENVOY_FILTER_FORM, LIMITADOR, rawLimit } from "../../support/objects.ts";
import { anyText, check, scaled } from "../../support/properties.ts";

/** What Sluice decided, without the versions and ids that depend on the order of writes. */
function outcome({ client }) {
  const entries = client
    .all()
    .filter((stored) => !tellsOfThePast(stored))
    .map((stored) => {
      const ours = stored.status?.parents?.filter(({ controllerName }) => controllerName.startsWith("kuadrant"));
      const conditions = [stored.status, ...(ours ?? [])]
        .flatMap((status) => status?.conditions ?? [])
        .map(({ message }) => message);
      return [formatRef(stored), { spec: stored.spec, data: stored.data, conditions }];
    });
  return Object.fromEntries(entries);
}

async function settled(objects, settings = {}) {
  const cluster = memoryCluster(objects, { settings });
  await cluster.settle();
  return cluster;
}

/** Makes `next` the cluster's only gateways, routes and policies. */
function replaceGraph({ client }, previous, next) {
  for (const item of previous) if (!next.some((other) => formatRef(other) === formatRef(item))) client.remove(item);
  for (const item of next) client.put(item);
}

const shuffled = graphs.chain((objects) =>
  fc.tuple(fc.constant(objects), fc.shuffledSubarray(objects, { minLength: objects.length })),
);

test("the order of the input never matters, all at once or one by one", () =>
  check(25, shuffled, async ([objects, reordered]) => {
    const expected = outcome(await settled(objects));
    expect(outcome(await settled(reordered))).toEqual(expected);
    const stepwise = memoryCluster();
    for (const item of reordered) await stepwise.settle(item);
    expect(outcome(stepwise)).toEqual(expected);
  }));

test("a second reconcile writes nothing", () =>
  check(40, graphs, fc.constantFrom({}, ENVOY_FILTER_FORM), async (objects, settings) => {
    const cluster = memoryCluster(objects, { settings });
    const rateLimits = cluster.functions.find(({ name }) => name === "rate-limits");
    await cluster.settle();
    expect(changesOf(await cluster.settle())).toEqual([]);
    // Limits and filters need only one reconcile. The next one finds them stored, and records that.
    cluster.client.remove(objects.at(-1));
    await runReconcile(rateLimits, "cluster", cluster.client, { now: NOW });
    const { changes } = await runReconcile(rateLimits, "cluster", cluster.client, { now: NOW });
    expect(changes.filter((change) => !/status of RateLimitPolicy|sluice-history/.test(change))).toEqual([]);
  }));

test("an edit ends where a fresh start would, and after each of its writes every limit that a gateway uses exists", async () => {
  let limitsChecked = 0;
  await check(40, graphs, graphs, async (before, after) => {
    const cluster = await settled(before);
    const missing = [];
    const write = cluster.client.write.bind(cluster.client);
    cluster.client.write = async (planned) => {
      const stored = await write(planned);
      const { limits = [] } = (await cluster.get(LIMITADOR)).spec;
      const actions = cluster.client
        .all()
        .filter(({ kind }) => kind === "WasmPlugin")
        .flatMap((plugin) => ruleSetsOf(plugin))
        .flatMap((set) => set.actions);
      for (const { scope, conditionalData } of actions) {
        for (const { data } of conditionalData) {
          limitsChecked++;
          const serves = (item) =>
            item.namespace === scope &&
            item.conditions[0].includes(data[0].expression.key) &&
            item.variables.length === data.length - 1;
          if (!limits.some(serves)) missing.push(`${scope} ${data[0].expression.key}`);
        }
      }
      return stored;
    };
    replaceGraph(cluster, before, after);
    await cluster.settle();
    const fresh = await settled(after);
    removeStranded(fresh.client, cluster.client);
    for (const one of [cluster, fresh]) await one.settle();
    expect(missing).toEqual([]);
    expect(outcome(cluster)).toEqual(outcome(fresh));
  });
  expect(limitsChecked).toBeGreaterThan(scaled(1000));
});

test("any text is itself in a CEL string", () =>
  check(300, anyText, fc.constantFrom("'", '"'), async (text, quote) => {
    expect(evaluate(celString(text, quote))).toBe(text);
  }));

test("any text is itself in the limits file, which holds nothing that YAML forbids", () =>
  check(300, anyText, async (text) => {
    const limits = [rawLimit(1, { namespace: text, name: `a${text}`, conditions: [text], variables: [text, text] })];
    const file = limitsFile(limits);
    expect(parse(file, { version: "1.1" })).toEqual(limits);
    expect(file.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u2028\u2029]/u);
  }));
