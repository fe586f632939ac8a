// Short ways to write TLSPolicies, DNSPolicies and the gateways that they are for.
import { object, targetRef } from "./objects.ts";

export const TLS_ENFORCED = "True Enforced: TLSPolicy has been successfully enforced";
export const DNS_ENFORCED = "True Enforced: DNSPolicy has been successfully enforced";

export const READY = {
  conditions: [
    { type: "Ready", status: "True", reason: "Ready", message: "", lastTransitionTime: "2026-01-01T00:00:00Z" },
  ],
};

export const https = (name, hostname = `${name}.example.org`, secrets = [name]) => ({
  name,
  hostname,
  port: 443,
  protocol: "HTTPS",
  tls: { certificateRefs: secrets.map((secret) => ({ name: secret })) },
});

/** What a gateway's controller reports, with one route on each of these listeners. */
export const servingStatus = (listeners, addresses = ["192.0.2.1"]) => ({
  addresses: addresses.map((value) => ({ type: /^\d/.test(value) ? "IPAddress" : "Hostname", value })),
  listeners: listeners.map(({ name }) => ({ name, attachedRoutes: 1 })),
});

export const issuer = (name = "ca") => object(`Issuer shop/${name}`, { spec: { selfSigned: {} } });

export const tlsPolicy = (name, target, spec = {}) =>
  object(`TLSPolicy shop/${name}`, { spec: { targetRef: targetRef(target), issuerRef: { name: "ca" }, ...spec } });

export const dnsPolicy = (name, target, spec = {}) =>
  object(`DNSPolicy shop/${name}`, { spec: { targetRef: targetRef(target), ...spec } });
