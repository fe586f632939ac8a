// TLSPolicies and DNSPolicies on a real API server, under the chart's rights. Nothing plays cert-manager or dns-operator here.
import { expect, test } from "vitest";
import { openCrd, standInCrds } from "../../../scripts/sandbox/stand-ins.ts";
import { customResourceDefinitions } from "../../../shared/api/crds.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef } from "../../../shared/api/object.ts";
import { onCluster } from "../../support/cluster.ts";
import { sluice, yamlOf } from "../../support/command.ts";
import { routeAuth } from "../../support/data-plane/auth.ts";
import {
  DNS_ENFORCED,
  dnsPolicy,
  https,
  issuer,
  READY,
  servingStatus,
  TLS_ENFORCED,
  tlsPolicy,
} from "../../support/listeners.ts";
import { gateway, istioClass, kuadrant, limit, object, policy, route } from "../../support/objects.ts";

const [CERTIFICATE, RECORD] = ["Certificate shop/gw-a", "DNSRecord shop/gw-a"];
const BOTH = ["TLSPolicy", "DNSPolicy"];
const policies = (name, target) => [tlsPolicy(name, target), dnsPolicy(name, target)];
const bareRoute = (name, spec = {}) => route(name, { hostnames: undefined, ...spec });

function helpersFor(cluster) {
  const setStatus = (reference, status) => cluster.patch(reference, { status }, { subresource: "/status" });
  const outputs = async () => [...(await cluster.list("Certificate")), ...(await cluster.list("DNSRecord"))];
  const helpers = {
    setStatus,
    outputs,
    /** Such as `Certificate shop/gw-a of p`. */
    owned: async () => (await outputs()).map((one) => `${formatRef(one)} of ${one.metadata.ownerReferences?.[0].name}`),
    uids: async () => (await outputs()).map(({ metadata }) => metadata.uid),
    said: (name, type) => Promise.all(BOTH.map((kind) => cluster.conditionOf(`${kind} shop/${name}`, type))),
    async serve(name, listeners, addresses = undefined) {
      await cluster.apply(gateway(name, listeners));
      await setStatus(`Gateway shop/${name}`, servingStatus(listeners, addresses));
    },
    /** The gateway `gw` with a policy `p` of each kind. Returns the uids of their outputs. */
    async open(listeners = [https("a")]) {
      await cluster.apply(issuer());
      await setStatus("Issuer shop/ca", READY);
      await helpers.serve("gw", listeners);
      await cluster.apply(...policies("p", "Gateway gw"));
      await expect.poll(outputs).toHaveLength(2 * listeners.length);
      await cluster.expectRest();
      return helpers.uids();
    },
  };
  return helpers;
}

onCluster("TLS and DNS", (cluster) => {
  const { setStatus, owned, uids, said, serve, open } = helpersFor(cluster);
  const deletions = (from) =>
    cluster
      .writes()
      .slice(from)
      .filter((change) => change.startsWith("deleted"));

  test("a mistake in a policy deletes nothing", async () => {
    const before = await open();
    async function expectRejected(name, ...messages) {
      await expect.poll(() => said(name, "Accepted")).toEqual(messages.map((text) => expect.stringContaining(text)));
      await cluster.expectRest();
      expect(await uids()).toEqual(before);
    }
    await cluster.apply(...policies("p", "Gateway typo"));
    await expectRejected("p", "False TargetNotFound: TLSPolicy target typo was not found", "TargetNotFound");
    await cluster.apply(
      tlsPolicy("p", "Gateway gw", { duration: "90d" }),
      dnsPolicy("p", "Gateway gw", { healthCheck: { interval: "1d" } }),
    );
    await expectRejected(
      "p",
      'False Invalid: TLSPolicy target is invalid: spec.duration: "90d"',
      "spec.healthCheck.interval",
    );
    await cluster.apply(...policies("p", "Gateway gw"));
    await cluster.delete("Issuer shop/ca");
    await expectRejected("p", "False Invalid: TLSPolicy target is invalid: unable to find issuer", "True");
    await cluster.apply(issuer(), tlsPolicy("s", "Gateway gw#a", { issuerRef: { name: "absent" } }));
    await cluster.apply(dnsPolicy("s", "Gateway gw#a", { excludeAddresses: ["10.0.0.0/33"] }));
    await expectRejected(
      "s",
      "unable to find issuer",
      "False Unknown: DNSPolicy has encountered some issues: could not parse the CIDR",
    );

    // A new issuer takes effect without any other change.
    await cluster.apply(issuer("absent"));
    await expect.poll(async () => (await cluster.get(CERTIFICATE)).spec.issuerRef).toEqual({ name: "absent" });
  });

  test("an output moves to the policy that takes its listener, and goes only when none does", async () => {
    const before = await open();
    await cluster.apply(...policies("s", "Gateway gw#a"));
    await expect.poll(owned).toEqual([`${CERTIFICATE} of s`, `${RECORD} of s`]);
    await expect.poll(async () => (await cluster.get("DNSPolicy shop/s")).status.totalRecords).toBe(1);
    for (const kind of BOTH) await cluster.delete(`${kind} shop/p`);
    await cluster.expectRest();
    expect(await uids()).toEqual(before);

    await serve("other", [https("b")]);
    await cluster.apply(...policies("s", "Gateway other"));
    await expect.poll(owned).toEqual(["Certificate shop/other-b of s", "DNSRecord shop/other-b of s"]);
  });

  test("other people's objects are never changed or deleted, and a labelled one without an owner is adopted", async () => {
    const labels = { app: "kuadrant" };
    const theirs = (kind, name, metadata = {}) =>
      object(`${kind} shop/${name}`, { metadata, spec: { rootHost: "a.example.org", ownerID: "abcdef" } });
    const each = (...rest) => ["Certificate", "DNSRecord"].map((kind) => theirs(kind, ...rest));
    await cluster.apply(issuer(), ...each("gw-a", { labels }), ...each("gw-b"), ...each("unrelated", { labels }));
    const { uid } = (await cluster.get("Issuer shop/ca")).metadata;
    const ownerReferences = [{ ...kinds.Issuer, name: "ca", uid, controller: true }];
    await cluster.apply(...each("gw-c", { labels, ownerReferences }), ...each("owned", { labels, ownerReferences }));
    await serve(
      "gw",
      ["a", "b", "c"].map((name) => https(name)),
    );
    const [before, from] = [await uids(), cluster.writes().length];
    await cluster.apply(...policies("p", "Gateway gw"));
    await expect
      .poll(() => cluster.conditionOf("DNSPolicy shop/p", "ListenersCovered"))
      .toBe(
        "False NotOwned: listener b: DNSRecord shop/gw-b belongs to someone else; listener c: DNSRecord shop/gw-c belongs to someone else",
      );
    await cluster.expectRest();
    const changes = cluster
      .writes()
      .slice(from)
      .filter((change) => /^\w+ (Certificate|DNSRecord)/.test(change));
    expect([changes.sort(), await uids()]).toEqual([[`configured ${CERTIFICATE}`, `configured ${RECORD}`], before]);
    expect((await cluster.get(RECORD)).spec).toMatchObject({
      ownerID: "abcdef",
      endpoints: [{ targets: ["192.0.2.1"] }],
    });

    await cluster.delete("DNSRecord shop/gw-b");
    await expect.poll(owned).toContain("DNSRecord shop/gw-b of p");
  });

  test("a record that cannot be updated is replaced once dns-operator lets go, and the other listeners do not wait", async () => {
    await open([https("a"), https("b")]);
    const from = cluster.writes().length;
    await cluster.patch(RECORD, { metadata: { finalizers: ["kuadrant.io/dns-record"] } });
    await cluster.apply(
      dnsPolicy("s", "Gateway gw#a", { delegate: true }),
      dnsPolicy("p", "Gateway gw", { healthCheck: { path: "/up" } }),
    );
    await expect.poll(() => cluster.conditionOf("DNSPolicy shop/s", "ListenersCovered")).toMatch(/^False Replacing/);
    await expect.poll(async () => (await cluster.get("DNSRecord shop/gw-b")).spec.healthCheck?.path).toBe("/up");
    await cluster.patch(RECORD, { metadata: { finalizers: null } });
    await expect.poll(async () => (await cluster.get(RECORD))?.spec.delegate).toBe(true);
    await cluster.expectRest();
    expect(deletions(from)).toEqual([`deleted ${RECORD}`]);
    expect((await cluster.list("Event", "shop")).map(({ message }) => message)).toContain(
      `deleted ${RECORD}: its delegate changes`,
    );
  });

  test("a listener that the gateway's status leaves out keeps its record, and no route or no address withdraws it", async () => {
    const listeners = [https("a")];
    const before = await open(listeners);
    // The stand-in for the gateway's controller would put the listener back, with no count of routes.
    const countsRoutes = "has(request.subResource) && object.status.listeners.all(item, has(item.attachedRoutes))";
    const allow = await cluster.refuse("*/*", `request.kind.kind != 'Gateway' || ${countsRoutes}`, "Gateway shop/gw");
    await setStatus("Gateway shop/gw", { listeners: [], addresses: [] });
    await cluster.expectRest();
    expect(await uids()).toEqual(before);
    expect(await cluster.conditionOf("DNSPolicy shop/p", "Accepted")).toMatch(/^True/);
    for (const status of [servingStatus(listeners, []), { listeners: [{ name: "a", attachedRoutes: 0 }] }]) {
      await setStatus("Gateway shop/gw", status);
      await expect.poll(() => cluster.get(RECORD)).toBeUndefined();
      await setStatus("Gateway shop/gw", servingStatus(listeners));
      await expect.poll(() => cluster.get(RECORD)).toBeDefined();
    }
    await allow();
    // The rule takes a moment to go, and would refuse the next test's gateway.
    await expect.poll(() => cluster.apply(gateway("next", listeners)).then(() => "allowed", String)).toBe("allowed");
  });

  test("Enforced follows cert-manager, and does not outlast an edit or a refused write", async () => {
    await open();
    const enforced = () => cluster.conditionOf("TLSPolicy shop/p", "Enforced");
    await setStatus(CERTIFICATE, { conditions: [{ ...READY.conditions[0], observedGeneration: 1 }] });
    await expect.poll(enforced).toBe(TLS_ENFORCED);
    await cluster.apply(gateway("gw", [https("a", "new.example.org")]));
    await expect
      .poll(enforced)
      .toBe("False Unknown: TLSPolicy has encountered some issues: certificate gw-a not ready");
    await setStatus(CERTIFICATE, READY);
    await expect.poll(enforced).toBe(TLS_ENFORCED);

    const allow = await cluster.refuse("*", "!(object.kind in ['Certificate', 'DNSRecord'])", RECORD);
    await cluster.apply(
      tlsPolicy("p", "Gateway gw", { duration: "1h" }),
      dnsPolicy("p", "Gateway gw", { healthCheck: {} }),
    );
    await expect
      .poll(() => said("p", "Enforced"))
      .toEqual(BOTH.map(() => expect.stringMatching(/^False .*cannot update .*not today$/)));
    await allow();
    await setStatus(RECORD, READY);
    await expect.poll(() => said("p", "Enforced")).toEqual([TLS_ENFORCED, DNS_ENFORCED]);
  });

  test("an edit of one among 60 listeners writes its two outputs, and the statuses that change", async () => {
    const listeners = Array.from({ length: 60 }, (_, index) => https(`l${index}`));
    await open(listeners);
    const from = cluster.writes().length;
    await cluster.apply(gateway("gw", listeners.with(7, https("l7", "new.example.org"))));
    await expect.poll(async () => (await cluster.get("DNSRecord shop/gw-l7"))?.spec.rootHost).toBe("new.example.org");
    await cluster.expectRest();
    // The topology may catch the moment without a record. Each function updates its own condition on the gateway.
    const writes = cluster
      .writes()
      .slice(from)
      .filter((change) => !change.endsWith("/topology"));
    expect(writes.sort()).toEqual([
      "configured Certificate shop/gw-l7",
      "configured status of Gateway shop/gw",
      "configured status of Gateway shop/gw",
      "created DNSRecord shop/gw-l7",
      "deleted DNSRecord shop/gw-l7",
    ]);
  });

  test("three functions share the conditions of a gateway and a route, and keep within the Gateway API's eight", async () => {
    const typesIn = (holder) =>
      (holder?.conditions ?? []).map(({ type }) => type.replace(/^kuadrant.io\/|PolicyAffected$/g, "")).sort();
    async function conditions() {
      const [{ status }, { status: ofRoute }] = [
        await cluster.get("Gateway shop/gw"),
        await cluster.get("HTTPRoute shop/a"),
      ];
      const items =
        ofRoute?.parents.toSorted((left, right) => left.controllerName.localeCompare(right.controllerName)) ?? [];
      return [status, status.listeners[0], ...items].map(typesIn);
    }
    const all = ["DNS", "RateLimit", "TLS"];
    await cluster.apply(
      kuadrant(),
      istioClass(),
      bareRoute("a"),
      routeAuth("a"),
      policy("l", "Gateway gw", { limits: { l: limit(1) } }),
    );
    await open();
    await expect.poll(conditions).toEqual([all, all, ["Accepted"], ["Auth", ...all]]);
    await setStatus("HTTPRoute shop/a", { parents: [] });
    const theirs = ["A", "B", "C", "D", "E", "F"].map((type) => ({ ...READY.conditions[0], type }));
    await setStatus("Gateway shop/gw", {
      conditions: [],
      listeners: [{ name: "a", attachedRoutes: 1, conditions: theirs }],
    });
    await expect
      .poll(conditions)
      .toEqual([all, expect.objectContaining({ length: 8 }), ["Accepted"], ["Auth", ...all]]);
    await cluster.expectRest();

    await cluster.stopSluice();
    for (const kind of BOTH) await cluster.delete(`${kind} shop/p`);
    await cluster.startSluice();
    await expect
      .poll(conditions)
      .toEqual([["RateLimit"], ["A", "B", "C", "D", "E", "F", "RateLimit"], ["Accepted"], ["Auth", "RateLimit"]]);
  });

  test("the topology has the policies, the outputs and the issuer", async () => {
    await cluster.apply(istioClass());
    await open();
    const edges = async () =>
      (await cluster.get("ConfigMap kuadrant-system/topology")).data.topology.match(/(?<=comment=")[^"]*/g).sort();
    await expect
      .poll(edges)
      .toEqual([
        "DNSPolicy -> DNSRecord",
        "Gateway -> Listener",
        "GatewayClass -> Gateway",
        "Listener -> Certificate",
        "Listener -> DNSRecord",
        "Policy -> Target",
        "Policy -> Target",
        "TLSPolicy -> Issuer",
      ]);
  });

  test("diff is silent at rest, and lists each deletion and replacement", async () => {
    const diff = (objects, env = {}) =>
      sluice([`--kubeconfig=${cluster.sandbox.plane.kubeconfig}`, "diff", ...(objects.length > 0 ? ["-f", "-"] : [])], {
        input: yamlOf(...objects),
        env,
      });
    const on = (...sections) =>
      bareRoute("a", { parentRefs: sections.map((sectionName) => ({ name: "gw", sectionName })) });
    await cluster.apply(on("a", "b", "c"));
    await open(["a", "b", "c"].map((name) => https(name)));
    await cluster.patch(RECORD, { metadata: { finalizers: ["kuadrant.io/dns-record"] } });
    await cluster.expectRest();
    expect(diff([])).toMatchObject({ status: 0, stdout: "", stderr: "" });
    expect(diff([], { SLUICE_FUNCTIONS: "rate-limits,tls" }).stderr).toBe(
      "What blocks a take-over:\n  nothing would serve DNSPolicy shop/p. Add dns to SLUICE_FUNCTIONS\n",
    );
    const { status, stdout, stderr } = diff([gateway("gw", [https("a", "new.example.org"), https("b")]), on("a")]);
    expect([status, stderr.split("\n")]).toEqual([
      1,
      [
        "Objects that would be deleted or replaced:",
        "  Certificate shop/gw-c would be deleted: its listener no longer exists",
        "  DNSRecord shop/gw-a would be deleted and made again: its hostname changes from a.example.org to new.example.org",
        "  DNSRecord shop/gw-b would be deleted: no route is attached to it",
        "  DNSRecord shop/gw-c would be deleted: its listener no longer exists",
        "",
      ],
    ]);
    expect(stdout).toContain("+  rootHost: new.example.org");
  });
});

const isCertManagers = ({ spec }) => spec.group === "cert-manager.io";

onCluster(
  "without cert-manager",
  (cluster) => {
    test("DNS goes on, and the TLSPolicy waits for the CRDs without a restart", async () => {
      const { serve, said, setStatus } = helpersFor(cluster);
      await serve("gw", [https("a")]);
      await cluster.apply(...policies("p", "Gateway gw"));
      await expect.poll(() => cluster.get(RECORD)).toBeDefined();
      await setStatus(RECORD, READY);
      await expect.poll(() => cluster.conditionOf("DNSPolicy shop/p", "Enforced")).toBe(DNS_ENFORCED);
      await expect
        .poll(async () => (await said("p", "Accepted"))[0])
        .toMatch(/^False MissingDependency: \[Cert Manager\] is not installed/);
      for (const kind of [kinds.Certificate, kinds.Issuer, kinds.ClusterIssuer])
        await cluster.sandbox.apply(openCrd(kind));
      await expect.poll(async () => (await said("p", "Accepted"))[0]).toMatch(/unable to find issuer$/);
    });
  },
  { crds: [...customResourceDefinitions(), ...standInCrds.filter((crd) => !isCertManagers(crd))], isLong: true },
);
