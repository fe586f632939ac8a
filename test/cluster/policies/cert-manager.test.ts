// A TLSPolicy with cert-manager's real controller. Skipped unless SLUICE_TEST_CERT_MANAGER names its folder.
import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { endProcess, spawnLogged } from "../../../scripts/sandbox/processes.ts";
import { standInCrds } from "../../../scripts/sandbox/stand-ins.ts";
import { customResourceDefinitions } from "../../../shared/api/crds.ts";
import { documentsOf } from "../../rigs/rigs.ts";
import { onCluster } from "../../support/cluster.ts";
import { https, issuer, TLS_ENFORCED, tlsPolicy } from "../../support/listeners.ts";
import { gateway } from "../../support/objects.ts";

const FOLDER = process.env.SLUICE_TEST_CERT_MANAGER;
const FLAGS = [
  "--leader-elect=false",
  "--metrics-listen-address=127.0.0.1:0",
  "--internal-healthz-listen-address=127.0.0.1:0",
];

const theirCrds = (FOLDER ? readdirSync(join(FOLDER, "crds")) : []).flatMap((file) =>
  documentsOf(readFileSync(join(FOLDER, "crds", file), "utf8")),
);
const crds = [
  ...customResourceDefinitions(),
  ...standInCrds.filter(({ spec }) => spec.group !== "cert-manager.io"),
  ...theirCrds,
];

describe.skipIf(!FOLDER)("with a real cert-manager", () =>
  onCluster(
    "a self-signed Issuer",
    (cluster) => {
      test("Enforced is true only while the listener's Secret holds a certificate for its hostname", async () => {
        const { kubeconfig, folder } = cluster.sandbox.plane;
        const start = () => {
          const child = spawnLogged(
            join(FOLDER, "controller"),
            [`--kubeconfig=${kubeconfig}`, ...FLAGS],
            join(folder, "cert-manager.log"),
            {},
          );
          onTestFinished(() => endProcess(child));
          return child;
        };
        const enforced = () => cluster.conditionOf("TLSPolicy shop/p", "Enforced");
        const issued = async () =>
          new X509Certificate(Buffer.from((await cluster.get("Secret shop/a")).data["tls.crt"], "base64"));

        await cluster.apply(
          issuer(),
          gateway("gw", [https("a")]),
          tlsPolicy("p", "Gateway gw", { duration: "48h", privateKey: { algorithm: "ECDSA" } }),
        );
        await expect.poll(enforced).toMatch(/Issuer not ready$/);
        const first = start();
        await expect.poll(enforced).toBe(TLS_ENFORCED);
        const { subjectAltName, validFrom, validTo, publicKey } = await issued();
        const hours = (Date.parse(validTo) - Date.parse(validFrom)) / 3_600_000;
        expect([subjectAltName, hours, publicKey.asymmetricKeyType]).toEqual(["DNS:a.example.org", 48, "ec"]);
        await cluster.expectRest();

        await endProcess(first);
        await cluster.apply(gateway("gw", [https("a", "new.example.org")]));
        await expect.poll(enforced).toMatch(/certificate gw-a not ready$/);
        start();
        await expect.poll(enforced).toBe(TLS_ENFORCED);
        expect((await issued()).subjectAltName).toBe("DNS:new.example.org");

        await cluster.apply(gateway("gw", [https("a", "new.example.org"), https("b", "b.example.org", ["a"])]));
        await expect.poll(enforced).toMatch(/certificate gw-b is not ready: IncorrectCertificate/);
      });
    },
    { crds },
  ),
);
