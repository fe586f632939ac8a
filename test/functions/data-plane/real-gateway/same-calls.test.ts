// For each step of the reference cases, an earlier release's configuration and this one's make the same calls on a real
// Envoy. Skipped without SLUICE_TEST_GATEWAY, SLUICE_TEST_PREVIOUS and those cases.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { all, not } from "../../../../functions/data-plane/analysis/proof/formula.ts";
import { meaningOf } from "../../../../functions/data-plane/analysis/proof/meaning.ts";
import { decide } from "../../../../functions/data-plane/inspect.ts";
import { kinds } from "../../../../shared/api/kinds.ts";
import { readSettings } from "../../../../shared/runtime/settings.ts";
import { isRecord } from "../../../../shared/util/json.ts";
import { hasGateway, writtenIn } from "../../../rigs/gateway.ts";
import { startRecording } from "../../../rigs/recording.ts";
import { UPSTREAM } from "../../../rigs/rigs.ts";
import { memoryCluster } from "../../../support/memory.ts";

const PREVIOUS = process.env.SLUICE_TEST_PREVIOUS;
const CASES = join(UPSTREAM, "../reference");
const IDENTITY = { identity: { userid: "ann", user: "ann", username: "ann" }, kuadrant: { plan: "gold" } };

const merged = (stored, patch) =>
  isRecord(stored) && isRecord(patch)
    ? {
        ...stored,
        ...Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, merged(stored[key], value)])),
      }
    : (patch ?? undefined);

async function play(cluster, { apply = [], patch = [], delete: gone = [] }) {
  const whole = (item) => ({ apiVersion: kinds[item.kind].apiVersion, ...item });
  for (const item of apply) cluster.client.put(whole(item));
  for (const item of patch) cluster.client.put(merged(await cluster.client.get(whole(item)), item));
  for (const item of gone) cluster.client.remove(whole(item));
  await cluster.settle();
}

/** For each rule, requests that each of its limits and its auth take and do not take. A route serves each of them. */
function requestsOn(view) {
  const { routeNamesOf } = view.router;
  return view.regions.all().flatMap(({ requests, state }) => {
    const { isChecked, counts } = meaningOf(state.wanted);
    const conditions = [isChecked, ...counts.values()].flatMap((one) => [one, not(one)]);
    return [all([...counts.values()]), ...conditions]
      .flatMap((condition) => requests.find(condition)?.request ?? [])
      .flatMap((request) => [request, { ...request, path: `${request.path}/x` }])
      .flatMap((request) => {
        const { method, host, path, query, headers } = request;
        const served = view.serve(request)?.match.path;
        const sent = served && { host, ...Object.fromEntries(headers), "x-route": routeNamesOf(served)[0] };
        return sent ? JSON.stringify({ method, path: query ? `${path}?${query}` : path, headers: sent }) : [];
      });
  });
}

/** The earlier release checks and reports each token limit in a call of its own. Each side has its own ports. */
function comparable({ status, calls }) {
  const perLimit = calls.flatMap(({ entries, ...call }) =>
    entries
      ? entries
          .join(" ")
          .split(/ (?=(?:token)?limit\.)/)
          .map((limit) => ({ ...call, limit }))
      : call,
  );
  const order = calls.flatMap(({ method }) => (["Check", "ShouldRateLimit"].includes(method) ? method : []));
  return {
    status,
    order,
    calls: perLimit.map((call) => JSON.stringify(call).replace(/(?<=127.0.0.1:)\d+/g, "")).sort(),
  };
}

test.skipIf(!hasGateway || !PREVIOUS || !existsSync(CASES)).each(["policy", "auth"])(
  "in the area %s",
  async (area) => {
    const previous = await import(resolve(PREVIOUS, "test/support/memory.ts"));
    const pairs = new Map();
    for (const file of readdirSync(join(CASES, area)).filter((name) => name.endsWith(".case.yaml"))) {
      const clusters = [previous.memoryCluster(), memoryCluster()];
      for (const [index, step] of parse(readFileSync(join(CASES, area, file), "utf8")).steps.entries()) {
        for (const cluster of clusters) await play(cluster, step);
        for (const view of (await decide(clusters[1].client, readSettings({}))).views) {
          const sides = clusters.map(({ client }) => writtenIn(client.all(), view.plan.gateway.object.metadata.name));
          const requests = [...new Set(requestsOn(view))].map((text) => JSON.parse(text));
          pairs.set(JSON.stringify([sides, requests]), { where: `${file}, step ${index + 1}`, sides, requests });
        }
      }
    }
    const listeners = [...pairs.values()].flatMap(({ sides, requests }) => {
      const routeNames = [...new Set(requests.map(({ headers }) => headers["x-route"]))];
      return sides.map((written, index) => ({ written: { ...written, isPrevious: index === 0 }, routeNames }));
    });
    const running = await startRecording(listeners, IDENTITY);
    onTestFinished(running.stop);

    const seen = { requests: 0, Check: 0, ShouldRateLimit: 0, CheckRateLimit: 0, Report: 0 };
    for (const [index, { where, requests }] of [...pairs.values()].entries()) {
      for (const request of requests) {
        const [before, after] = [
          await running.callsFor(2 * index, request),
          await running.callsFor(2 * index + 1, request),
        ];
        expect.soft(comparable(after), `${where}: ${JSON.stringify(request)}`).toEqual(comparable(before));
        for (const name of ["requests", ...after.calls.map(({ method }) => method)]) seen[name]++;
      }
    }
    console.info(area, pairs.size, "configurations", seen);
    expect(Math.min(seen.ShouldRateLimit, seen.Report, area === "auth" ? seen.Check : 1)).toBeGreaterThan(0);
  },
  600_000,
);
