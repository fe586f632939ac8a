// The edits and releases that every fault disturbs, and how its end is compared with that of a calm run.
import { createHash } from "node:crypto";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { formatRef } from "../../shared/api/object.ts";
import { SEED_COUNT } from "../rigs/rigs.ts";
import { onCluster } from "../support/cluster.ts";
import {
  AUTH_ENFORCED,
  apiKey,
  authPolicy,
  planPolicy,
  routeAuth,
  telemetryPolicy,
  when,
} from "../support/data-plane/auth.ts";
import { keys, optedIn, podStates, task, workload } from "../support/gates/keptn.ts";
import { dnsPolicy, https, issuer, servingStatus, tlsPolicy } from "../support/listeners.ts";
import {
  describeCondition,
  ENFORCED,
  gateway,
  istioClass,
  kuadrant,
  limit,
  route,
  routePolicy,
} from "../support/objects.ts";
import { FILE, History } from "./history.ts";
import { ApiProxy } from "./proxy.ts";

export const SEEDS = Array.from({ length: SEED_COUNT }, (_, index) => index + 1);

/** Numbers from 0 up to 1. */
export function randomFrom(seed) {
  let count = 0;
  return () => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
}

const SITE = ["kept", "taken", "moved"].map((name) => https(name));

export const OPENING = [
  kuadrant(),
  istioClass(),
  gateway(),
  ...["a", "b", "c"].flatMap((name) => [route(name), routePolicy(name, { l: limit(1) })]),
  ...["a", "b"].map((name) => routeAuth(name)),
  gateway("site", SITE),
  issuer(),
  tlsPolicy("site", "Gateway site"),
  dnsPolicy("site", "Gateway site"),
  optedIn(),
  // Each runs its own name as its command.
  ...["before", "after", "false"].map((name) => task(name, name)),
];

export const EDITS = [
  routePolicy("a", { renamed: limit(2) }),
  workload("web", keys({ workload: "web", version: "1", pre: "before", post: "after" })),
  kuadrant({ limitador: { storage: { disk: {} } } }),
  workload("bad", keys({ workload: "bad", version: "2", pre: "false" })),
  routePolicy("b", { l: limit(3) }),
  // The rule's new name gives it a new AuthConfig.
  route("a", { rules: [{ name: "renamed" }] }),
  authPolicy("gw", "Gateway gw", { rules: apiKey("everybody"), when: when("request.method != 'OPTIONS'") }),
  planPolicy("tiers", "HTTPRoute c", [{ tier: "all", predicate: "true" }]),
  telemetryPolicy("labels", { method: "request.method" }),
  // Only the record whose hostname changes may be deleted.
  gateway("site", SITE.with(2, https("moved", "new.example.org"))),
  tlsPolicy("taken", "Gateway site#taken", { duration: "1h" }),
  dnsPolicy("taken", "Gateway site#taken", { healthCheck: {} }),
  tlsPolicy("rejected", "Gateway site#kept", { issuerRef: { name: "absent" } }),
];

export async function open(cluster) {
  await cluster.apply(...OPENING);
  await cluster.patch("Gateway shop/site", { status: servingStatus(SITE) }, { subresource: "/status" });
  const conditions = () =>
    Promise.all(["a", "b", "c"].map((name) => cluster.conditionOf(`RateLimitPolicy shop/${name}`, "Enforced")));
  await expect.poll(conditions).toEqual([ENFORCED, ENFORCED, ENFORCED]);
  await expect.poll(() => cluster.conditionOf("AuthPolicy shop/b", "Enforced")).toMatch(/^True/);
  for (const kind of ["Certificate", "DNSRecord"])
    await expect.poll(() => cluster.list(kind)).toHaveLength(SITE.length);
}

export async function edit(cluster) {
  await cluster.apply(...EDITS);
  await cluster.delete("RateLimitPolicy shop/c");
  // The gateway's policy takes the route over.
  await cluster.delete("AuthPolicy shop/b");
}

const COMPARED = [
  "Kuadrant Limitador RateLimitPolicy HTTPRoute Gateway WasmPlugin EnvoyFilter Deployment PersistentVolumeClaim",
  "Authorino AuthConfig AuthPolicy PlanPolicy TelemetryPolicy TLSPolicy DNSPolicy Certificate DNSRecord",
].flatMap((line) => line.split(" "));

/** What Sluice decided, without the times, versions and random names that differ from run to run. */
export async function stateOf(cluster) {
  const entries = [];
  for (const kind of COMPARED) {
    for (const { metadata, spec, status = {} } of await cluster.list(kind)) {
      const ours = (status.parents ?? []).filter(({ controllerName }) => controllerName.startsWith("kuadrant"));
      const conditions = [status, ...ours].flatMap((item) => item.conditions ?? []);
      const said = kind === "Deployment" ? [] : conditions.map(describeCondition).sort();
      const isCurrent = (status.observedGeneration ?? metadata.generation) === metadata.generation;
      entries.push([formatRef({ kind, metadata }), { spec, said, isCurrent }]);
    }
  }
  const file = await cluster.get(FILE);
  const versions = [...(await cluster.list("KeptnWorkloadVersion")), ...(await cluster.list("KeptnAppVersion"))];
  return {
    ...Object.fromEntries(entries),
    file: file?.data["limitador-config.yaml"],
    told: (await cluster.list("Pod", "kuadrant-system")).map(
      ({ metadata }) => metadata.annotations?.["limits-cm-resource-version"] === file?.metadata.resourceVersion,
    ),
    pods: podStates(await cluster.list("Pod", "shop")),
    versions: versions.map(({ spec, status }) => `${spec.version} ${status?.status}`).sort(),
    finalizers: (await cluster.list("Job")).flatMap(({ metadata }) => metadata.finalizers ?? []),
  };
}

/** A suite whose Sluice reaches the API server through a proxy. A calm run comes first, to compare the others with. */
export function underFaults(name, suite) {
  const withProxy = (cluster) => {
    const stage = {
      start: async (settings = {}) =>
        cluster.startSluice({
          KUBECONFIG: stage.proxy.kubeconfigFrom(await cluster.kubeconfigOf("sluice")),
          ...settings,
        }),
      /** Without waiting for the Lease to expire. */
      async kill() {
        await cluster.stopSluice("SIGKILL");
        await cluster.delete("Lease kuadrant-system/sluice");
      },
      /** It asks for no resync, so a lost wake-up fails it too. */
      reachCalm: () => expect.poll(() => stateOf(cluster), { interval: 300, timeout: 90_000 }).toEqual(stage.calm),
      async survive(play = () => open(cluster).then(() => edit(cluster))) {
        const history = await History.record(cluster.sandbox);
        try {
          await play();
          await stage.reachCalm();
          expect({
            lost: history.lostLimits(["shop/a", "shop/b"]),
            opened: history.lostAuth(["a", "b", "c"]),
            deleted: history.deletedOutputs(),
            early: history.earlyReleases(),
            checks: history.checksRun(),
          }).toEqual({
            lost: [],
            opened: [],
            deleted: ["DNSRecord moved.example.org"],
            early: [],
            checks: ["after", "before", "false"],
          });
        } finally {
          history.stop();
        }
      },
    };
    beforeAll(async () => {
      stage.proxy = await ApiProxy.start(cluster.sandbox.plane);
      await cluster.installRbac();
      await stage.start();
    });
    // Only a test's own hooks may poll.
    beforeEach(async () => {
      if (stage.calm) return;
      await open(cluster);
      await edit(cluster);
      // An AuthConfig's temporary name lasts for a few seconds, and a timer ends it.
      const timer = () => cluster.log().findLast((line) => line.function === "rate-limits" && line.outcome).next;
      await expect
        .poll(async () => [await stateOf(cluster), await cluster.resync(), timer()])
        .toMatchObject([
          {
            file: expect.stringMatching(/"renamed".*max_value: 2\n.*max_value: 3\n {2}seconds: 10\n$/s),
            "PersistentVolumeClaim kuadrant-system/limitador-limitador": {},
            "RateLimitPolicy shop/a": { said: expect.arrayContaining([ENFORCED]) },
            "PlanPolicy shop/tiers": { said: expect.arrayContaining([expect.stringMatching(/^True Enforced/)]) },
            "AuthPolicy shop/a": { said: expect.arrayContaining([AUTH_ENFORCED]) },
            "AuthPolicy shop/gw": { said: expect.arrayContaining([expect.stringMatching(/^True Enforced/)]) },
            "DNSRecord shop/site-moved": { spec: { rootHost: "new.example.org" } },
            "Certificate shop/site-taken": { spec: { duration: "1h0m0s" } },
            told: [true],
            pods: ["1 released", "2 held"],
            versions: ["1 Succeeded", "1 Succeeded", "2 Failed", "2 Failed"],
          },
          [],
          undefined,
        ]);
      stage.calm = await stateOf(cluster);
      stage.calmWrites = cluster.writes().length;
      await cluster.clear();
    });
    afterEach(() => stage.proxy.mend());
    afterAll(() => stage.proxy?.stop());
    suite(cluster, stage);
  };
  onCluster(name, withProxy, { startsSluice: false, servesWebhook: true });
}
