// What plan and explain say of TLSPolicies and DNSPolicies, and of the kinds that Sluice does not serve.
import { expect, test } from "vitest";
import { sluice, yamlOf } from "../support/command.ts";
import { dnsPolicy, https, tlsPolicy } from "../support/listeners.ts";
import { gateway, route } from "../support/objects.ts";

const run = (args, ...objects) => sluice([...args, "-f", "-"], { input: yamlOf(...objects) });

const SITE = [
  gateway("gw", [https("a"), https("b"), https("c"), { name: "plain", port: 80 }]),
  route("r", { hostnames: ["a.example.org", "c.example.org"] }),
  tlsPolicy("p", "Gateway gw"),
  tlsPolicy("s", "Gateway gw#c", { duration: "90d" }),
  dnsPolicy("p", "Gateway gw", { loadBalancing: { geo: "EU", defaultGeo: false } }),
  dnsPolicy("s", "Gateway gw#c", { excludeAddresses: ["10.0.0.0/8", "10.0.0.0/x"] }),
];

test("plan shows what each listener gets or why it gets nothing, and names the line of each mistake", async () => {
  const { status, stdout, stderr } = run(["plan"], ...SITE);
  await expect(`${stdout}\n${stderr}`).toMatchFileSnapshot("../goldens/plan-listeners.txt");
  expect(status).toBe(1);
});

test("explain gives one policy's part of that", () => {
  const { stdout } = run(["explain", "dnspolicy/p"], ...SITE);
  expect(stdout).toMatch(/^DNSPolicy shop\/p: Enforced\n {2}listener a has DNSRecord gw-a\n/);
  expect(stdout).toContain(
    "listener b has no DNSRecord: no route is attached to it\n  listener c is left to DNSPolicy shop/s\n",
  );
});

test("plan names each kind of Kuadrant's or Keptn's that Sluice does not serve, and none whose controller stays", () => {
  const named = (apiVersion, kind) => ({ apiVersion, kind, metadata: { name: "x", namespace: "shop" }, spec: {} });
  const { stderr } = run(
    ["plan"],
    named("devportal.kuadrant.io/v1alpha1", "APIProduct"),
    named("extensions.kuadrant.io/v1alpha1", "ThreatPolicy"),
    named("metrics.keptn.sh/v1", "AnalysisDefinition"),
    named("kuadrant.io/v1alpha1", "DNSHealthCheckProbe"),
    named("authorino.kuadrant.io/v1beta3", "AuthConfig"),
    named("notkuadrant.io/v1", "Thing"),
  );
  expect(stderr.match(/(?<=warning: )\w+(?= x: Sluice does not serve)/g)).toEqual([
    "APIProduct",
    "ThreatPolicy",
    "AnalysisDefinition",
  ]);
});
