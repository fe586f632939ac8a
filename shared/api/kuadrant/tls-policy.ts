import * as z from "zod";
import { int32, int64, withRules } from "../fields.ts";
import { gatewayTarget } from "./policy.ts";

const issuerRef = withRules(z.object({ name: z.string(), kind: z.string().optional(), group: z.string().optional() }), [
  {
    cel: "!has(self.kind) || self.kind in ['Issuer', 'ClusterIssuer']",
    holds: ({ kind = "Issuer" }) => ["Issuer", "ClusterIssuer"].includes(kind),
    message: "Invalid issuerRef.kind. The only supported values are blank, 'Issuer' and 'ClusterIssuer'",
  },
]);

const KEY_USAGES = `signing, digital signature, content commitment, key encipherment, key agreement, data encipherment,
  cert sign, crl sign, encipher only, decipher only, any, server auth, client auth, code signing, email protection, s/mime,
  ipsec end system, ipsec tunnel, ipsec user, timestamping, ocsp signing, microsoft sgc, netscape sgc`.split(/,\s+/);

const privateKey = z.object({
  algorithm: z.enum(["RSA", "ECDSA", "Ed25519"]),
  encoding: z.enum(["PKCS1", "PKCS8"]),
  rotationPolicy: z.enum(["Never", "Always"]),
  size: int64,
});

/** Its durations are plain strings, as in Kuadrant's CRD, so that every stored policy stays valid. */
export const tlsPolicySpec = z.object({
  targetRef: gatewayTarget,
  issuerRef: issuerRef.describe("An Issuer in this namespace, or a ClusterIssuer."),
  commonName: z.string().optional(),
  duration: z.string().optional().describe("How long a certificate is valid, such as 2160h. The largest unit is h."),
  renewBefore: z.string().optional().describe("How long before its end a certificate is renewed."),
  usages: z.array(z.enum(KEY_USAGES)).optional().describe("By default, digital signature and key encipherment."),
  revisionHistoryLimit: int32.optional().describe("How many CertificateRequests are kept."),
  privateKey: privateKey.partial().optional(),
});

export type TlsPolicySpec = z.infer<typeof tlsPolicySpec>;
