// Deleting a Certificate or a DNSRecord takes a site down. These are the faults that must not cause it, and the statuses
// that need answers from cert-manager and dns-operator which no stand-in gives.
import fc from "fast-check";
import { expect, test } from "vitest";
import { shortCode } from "../../functions/dns/endpoints.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef } from "../../shared/api/object.ts";
import { runReconcile } from "../../shared/engine/run.ts";
import { ApiError } from "../../shared/kube/client.ts";
import { parseCidr } from "../../shared/util/cidr.ts";
import { canonicalDuration } from "../../shared/util/duration.ts";
import { dnsPolicy, https, issuer, READY, servingStatus, tlsPolicy } from "../support/listeners.ts";
import { changesOf, memoryCluster, NOW } from "../support/memory.ts";
import { conditionOf, gateway, object } from "../support/objects.ts";
import { check } from "../support/properties.ts";

const serving = (listeners, addresses = undefined) => ({
  ...gateway("gw", listeners),
  status: servingStatus(listeners, addresses),
});
const BALANCED = { loadBalancing: { geo: "EU", defaultGeo: true } };

async function site(dnsSpec = {}) {
  const objects = [object("Namespace kube-system"), issuer(), serving([https("a"), https("b")])];
  const cluster = memoryCluster([...objects, tlsPolicy("p", "Gateway gw"), dnsPolicy("p", "Gateway gw", dnsSpec)]);
  await cluster.settle();
  const both = cluster.functions.filter(({ name }) => ["tls", "dns"].includes(name));
  return {
    ...cluster,
    outputs: () => cluster.client.all().filter(({ kind }) => ["Certificate", "DNSRecord"].includes(kind)),
    /** Without the stand-ins. */
    reconcile: (client = cluster.client, options = {}) =>
      Promise.all(both.map((one) => runReconcile(one, "shop", client, { now: NOW, ...options }))),
    setStatus: async (reference, status) => cluster.client.put({ ...(await cluster.get(reference)), status }),
  };
}

const READ_KINDS = [
  "Gateway",
  "TLSPolicy",
  "DNSPolicy",
  "Certificate",
  "DNSRecord",
  "Issuer",
  "ClusterIssuer",
  "Namespace",
];

test.each(READ_KINDS.flatMap((kind) => [403, 404, 500].map((code) => [kind, code])))(
  "no output changes when reading %s gives %i",
  async (kind, code) => {
    const { client, outputs, reconcile } = await site(BALANCED);
    const [before, failing] = [outputs(), {}];
    let strikes = 0;
    for (const method of ["get", "list", "serves"]) {
      failing[method] = async (wanted, ...rest) => {
        if (wanted.kind !== kind) return client[method](wanted, ...rest);
        strikes++;
        if (code !== 404) throw new ApiError(code, "no");
        return method === "serves" ? false : undefined;
      };
    }
    failing.write = (write) => client.write(write);
    await reconcile(failing);
    expect([outputs(), strikes > 0]).toEqual([before, true]);
  },
);

const EDITS = {
  typo: () => [tlsPolicy("p", "Gateway typo"), dnsPolicy("p", "Gateway gw#typo")],
  unreadable: () => [
    tlsPolicy("p", "Gateway gw", { renewBefore: "" }),
    dnsPolicy("p", "Gateway gw", { excludeAddresses: ["/"] }),
  ],
  mend: () => [tlsPolicy("p", "Gateway gw", { duration: "1h" }), dnsPolicy("p", "Gateway gw", { healthCheck: {} })],
  takeOver: () => [tlsPolicy("s", "Gateway gw#a"), dnsPolicy("s", "Gateway gw#a")],
  rejectedSection: () => [
    tlsPolicy("s", "Gateway gw#a", { issuerRef: { name: "absent" } }),
    dnsPolicy("s", "Gateway gw#a", { loadBalancing: 1 }),
  ],
  rival: () => [tlsPolicy("o", "Gateway gw"), dnsPolicy("o", "Gateway gw")],
  emptyStatus: () => [{ ...serving([https("a"), https("b")]), status: {} }],
  newAddress: () => [serving([https("b"), https("a")], ["192.0.2.2", "lb.example.net"])],
};

test("whatever is edited short of a listener, and wherever reconciles fail or are cut off, no output is deleted", async () => {
  const step = fc.record({ edit: fc.constantFrom(...Object.keys(EDITS)), writes: fc.nat(6), fails: fc.boolean() });
  await check(40, fc.array(step, { minLength: 3, maxLength: 8 }), async (steps) => {
    const { client, outputs, reconcile } = await site();
    const uids = () => outputs().map(({ metadata }) => metadata.uid);
    const before = uids();
    for (const { edit, writes, fails } of steps) {
      for (const item of EDITS[edit]()) client.put(item);
      let left = writes;
      const faulty = Object.fromEntries(
        ["get", "list", "serves"].map((method) => [method, client[method].bind(client)]),
      );
      faulty.write = (write) => (left-- <= 0 && fails ? Promise.reject(new ApiError(500, "no")) : client.write(write));
      await reconcile(faulty, { mustStop: () => !fails && left <= 0 });
      expect(uids()).toEqual(before);
    }
  });
});

test.each([
  ["a port", (gw) => ({ ...gw, spec: { ...gw.spec, listeners: [{ ...https("a"), port: "443" }] } })],
  ["a certificateRef", (gw) => ({ ...gw, spec: { ...gw.spec, listeners: [https("a", "a.example.org", [7])] } })],
  ["an address", (gw) => ({ ...gw, status: { ...gw.status, addresses: [{}] } })],
  ["a count of routes", (gw) => ({ ...gw, status: { listeners: [{ name: "a", attachedRoutes: "0" }] } })],
])("a gateway with %s that cannot be read keeps its outputs, and its policies say why", async (_field, damage) => {
  const { client, get, outputs, reconcile } = await site();
  const before = outputs();
  client.put(damage(serving([https("a"), https("b")])));
  await reconcile();
  expect(outputs()).toEqual(before);
  for (const policy of ["TLSPolicy shop/p", "DNSPolicy shop/p"])
    expect(conditionOf(await get(policy), "Accepted")).toMatch(/^False Invalid: Gateway shop\/gw is invalid/);
});

test("while a CRD is missing, the policy that comes next keeps the Certificates of a deleted one", async () => {
  const missingKinds = [];
  const cluster = memoryCluster([issuer(), serving([https("a")]), tlsPolicy("p", "Gateway gw")], { missingKinds });
  await cluster.settle();
  const before = await cluster.get("Certificate shop/gw-a");
  missingKinds.push(kinds.ClusterIssuer);
  const deleted = await cluster.get("TLSPolicy shop/p");
  const metadata = { ...deleted.metadata, deletionTimestamp: NOW.toISOString(), finalizers: ["example.org/wait"] };
  await cluster.settle({ ...deleted, metadata }, tlsPolicy("q", "Gateway gw"));
  expect(conditionOf(await cluster.get("TLSPolicy shop/q"), "Accepted")).toMatch(/^False MissingDependency/);
  expect([before.kind, await cluster.get("Certificate shop/gw-a")]).toEqual(["Certificate", before]);
});

test("a record with both an A and a CNAME for one name is mended in place, and one whose type changes is replaced", async () => {
  const cluster = await site();
  const record = await cluster.get("DNSRecord shop/gw-a");
  const endpoints = [
    ...record.spec.endpoints,
    { dnsName: "a.example.org", recordType: "CNAME", targets: ["lb.example.net"] },
  ];
  const changes = async (item) =>
    changesOf(await cluster.settle(item)).filter((change) => change.endsWith(formatRef(record)));
  expect(await changes({ ...record, spec: { ...record.spec, endpoints } })).toEqual(["configured DNSRecord shop/gw-a"]);
  expect(await changes(dnsPolicy("p", "Gateway gw", BALANCED))).toEqual([
    "deleted DNSRecord shop/gw-a",
    "created DNSRecord shop/gw-a",
  ]);
  expect(await changes(serving([https("a"), https("b")], ["lb.example.net"]))).toEqual([
    "configured DNSRecord shop/gw-a",
  ]);
});

const failed = (type, reason = "Failed") => ({ ...READY.conditions[0], type, status: "False", reason, message: "why" });

test("a TLSPolicy names the first fault, in a listener that another policy has taken too", async () => {
  const cluster = await site();
  await cluster.settle(tlsPolicy("s", "Gateway gw#b"));
  async function after(reference, status) {
    await cluster.setStatus(reference, status);
    await cluster.reconcile();
    return conditionOf(await cluster.get("TLSPolicy shop/p"), "Enforced").replace(
      "False Unknown: TLSPolicy has encountered some issues: ",
      "",
    );
  }
  expect(await after("Certificate shop/gw-b", { conditions: [failed("Ready", "IncorrectCertificate")] })).toMatch(
    /^certificate gw-b is not ready: IncorrectCertificate - why\. Shared TLS certificates refs/,
  );
  expect(await after("Certificate shop/gw-a", { conditions: [failed("Ready")] })).toBe(
    "certificate gw-a is not ready: Failed - why",
  );
  cluster.client.put(tlsPolicy("t", "Gateway gw#a", { duration: "90d" }));
  cluster.client.put(gateway("gw", [https("a", "new.example.org")]));
  expect(await after("Certificate shop/gw-a", READY)).toBe("certificate not found");
  expect(await after("Issuer shop/ca", {})).toBe("Issuer not ready");
});

test("a DNSPolicy reports its failing records, and copies their conditions until it is rejected", async () => {
  const cluster = await site({ healthCheck: {} });
  async function after(reference, status) {
    await cluster.setStatus(reference, status);
    await cluster.reconcile();
    return cluster.get("DNSPolicy shop/p");
  }
  const healthCheck = {
    conditions: [failed("Synced")],
    probes: [{ conditions: [READY.conditions[0], failed("Probe")] }],
  };
  const partial = await after("DNSRecord shop/gw-b", { conditions: [failed("Ready"), failed("Healthy")], healthCheck });
  expect(conditionOf(partial, "Enforced")).toBe(
    "True Enforced: DNSPolicy has been partially enforced. Not ready DNSRecords are: gw-b ",
  );
  const unhealthy = conditionOf(partial, "SubResourcesHealthy");
  expect(unhealthy).toMatch(/^False Unknown: .*health check\. Not healthy DNSRecords are: gw-b $/);
  expect(partial.status.recordConditions).toEqual({
    "b.example.org": ["Ready", "Healthy", "Synced", "Probe"].map((type) => failed(type)),
  });
  expect(conditionOf(await after("DNSRecord shop/gw-a", { conditions: [failed("Ready")] }), "Enforced")).toMatch(
    /^False .*not a single DNSRecord is ready$/,
  );

  cluster.client.put(dnsPolicy("p", "Gateway typo"));
  await cluster.reconcile();
  const rejected = await cluster.get("DNSPolicy shop/p");
  expect([Object.keys(rejected.status).sort(), conditionOf(rejected, "SubResourcesHealthy")]).toEqual([
    ["conditions", "observedGeneration"],
    unhealthy,
  ]);
});

test.each([
  ["gw-infra", "37lbkk"],
  ["gw327-infra", "0bm7yh"],
])("the code of %s is %s", (text, code) => expect(shortCode(text)).toBe(code));

test("a duration is stored as Go prints it", () => {
  const stored = {
    "2160h": "2160h0m0s",
    "90m": "1h30m0s",
    "0.5h": "30m0s",
    "1500ms": "1.5s",
    "+0": "0s",
    "-61s": "-1m1s",
    "100s": "1m40s",
  };
  const small = {
    ".25ms": "250µs",
    "1.5μs": "1.5µs",
    "1.9ns": "1ns",
    "1h1ns": "1h0m0.000000001s",
    "2562047h": "2562047h0m0s",
  };
  for (const [text, printed] of Object.entries({ ...stored, ...small }))
    expect(canonicalDuration(text), text).toBe(printed);
  expect(["90d", "", "1", "h", ".s", "1h ", "1h-1m", "--1h", "2562048h"].filter(canonicalDuration)).toEqual([]);
});

test("a CIDR is read as Go reads it, and holds only addresses of its own family", () => {
  expect(
    ["10.0.0.0", "10.0.0/8", "010.0.0.0/8", "10.0.0.0/33", "::/129", "fe80::%eth0/64", "a.com/8", "10.0.0.0/+8"].filter(
      parseCidr,
    ),
  ).toEqual([]);
  const addresses = ["10.1.2.3", "11.0.0.0", "2001:db8::1", "lb.example.net"];
  expect(["10.9.9.9/8", "::/0", "0.0.0.0/0"].map((range) => addresses.filter(parseCidr(range)))).toEqual([
    ["10.1.2.3"],
    ["2001:db8::1"],
    ["10.1.2.3", "11.0.0.0"],
  ]);
});

const specsOf = (cluster) => cluster.outputs().map(({ metadata, spec }) => [metadata.uid, spec]);

test.each([
  ["mistyped", "Gateway gw#aa"],
  ["widened to the gateway", "Gateway gw"],
])("a listener keeps its outputs when its own policy's target is %s", async (_, target) => {
  const cluster = await site();
  const own = (to) => [tlsPolicy("q", to, { commonName: "own" }), dnsPolicy("q", to, BALANCED)];
  await cluster.settle(...own("Gateway gw#a"));
  const before = specsOf(cluster);
  await cluster.settle(...own(target));
  expect(specsOf(cluster)).toEqual(before);
  expect(conditionOf(await cluster.get("DNSPolicy shop/p"), "Enforced")).toMatch(
    /^False .*while DNSPolicy shop\/q is not accepted$/,
  );
});

test.each([
  ["loses its hostname", { ...https("a"), hostname: undefined }],
  [
    "names a Secret of another namespace too",
    { ...https("a"), tls: { certificateRefs: [{ name: "a" }, { namespace: "other", name: "x" }] } },
  ],
  ["is renamed away from its own policies", https("aa", "a.example.org", ["a"])],
])("a listener that %s keeps its outputs", async (_, listener) => {
  const cluster = await site();
  await cluster.settle(tlsPolicy("p", "Gateway gw#a"), dnsPolicy("p", "Gateway gw#a"));
  const before = specsOf(cluster);
  await cluster.settle(serving([listener]));
  expect([before.length, specsOf(cluster)]).toEqual([2, before]);
});

test("a renamed listener's record stays until the new one is published", async () => {
  const cluster = await site();
  const records = () => cluster.outputs().flatMap(({ kind, metadata }) => (kind === "DNSRecord" ? metadata.name : []));
  cluster.client.put(serving([https("www", "a.example.org")]));
  await cluster.reconcile();
  await cluster.reconcile();
  expect([records(), conditionOf(await cluster.get("DNSPolicy shop/p"), "Enforced")]).toEqual([
    ["gw-a", "gw-www"],
    expect.stringContaining("partially enforced"),
  ]);
  await cluster.settle();
  expect(records()).toEqual(["gw-www"]);
});

test("an IPv6 address gets an AAAA record, and the record is not replaced for it", async () => {
  const cluster = await site();
  const { uid } = (await cluster.get("DNSRecord shop/gw-a")).metadata;
  await cluster.settle(serving([https("a")], ["2001:db8::1", "192.0.2.1"]));
  expect(await cluster.get("DNSRecord shop/gw-a")).toMatchObject({
    metadata: { uid },
    spec: {
      endpoints: [
        { recordType: "A", targets: ["192.0.2.1"] },
        { recordType: "AAAA", targets: ["2001:db8::1"] },
      ],
    },
  });
});

test("a record moves to another provider by being replaced, once that provider's Secret exists", async () => {
  const cluster = await site({ providerRefs: [{ name: "old" }] });
  const state = async () => {
    const { metadata, spec } = await cluster.get("DNSRecord shop/gw-a");
    return [spec.providerRef.name, metadata.uid];
  };
  const [, uid] = await state();
  await cluster.settle(object("Secret shop/old"), dnsPolicy("p", "Gateway gw", { providerRefs: [{ name: "new" }] }));
  expect([await state(), (await cluster.reconcile())[1].wakeAt > NOW]).toEqual([["old", uid], true]);
  await cluster.settle(object("Secret shop/new"));
  expect(await state()).toEqual(["new", expect.not.stringMatching(`^${uid}$`)]);
});

test("a listener's long name fits in its record's label", async () => {
  const cluster = await site();
  await cluster.settle(serving([https("x".repeat(70), "a.example.org")]));
  expect(
    (await cluster.get(`DNSRecord shop/gw-${"x".repeat(70)}`)).metadata.labels["kuadrant.io/listener-name"],
  ).toMatch(/^x{54}-\w{8}$/);
});
