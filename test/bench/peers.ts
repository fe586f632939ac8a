// What it takes to run the four Go operators from a folder of their programs.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, hasEnded, spawnLogged, until } from "../../scripts/sandbox/processes.ts";
import { openCrd } from "../../scripts/sandbox/stand-ins.ts";
import { documentsOf, UPSTREAM } from "../rigs/rigs.ts";

export const KUADRANT = ["limitador-operator", "kuadrant-operator"];
export const KEPTN = ["lifecycle-operator"];
export const OPEN_FEATURE = ["open-feature-operator"];

/** The operators take no other port, and Keptn no other folder. */
export const WEBHOOK_PORT = 9443;
const CERTIFICATES = "/tmp/webhook/certs";

/** They do not start without these kinds. */
const ALSO_NEEDED = {
  "kuadrant.io/v1": ["AuthPolicy", "DNSPolicy", "TLSPolicy"],
  "operator.authorino.kuadrant.io/v1beta1": ["Authorino"],
  "authorino.kuadrant.io/v1beta3": ["AuthConfig"],
  "core.openfeature.dev/v1beta1": ["Flagd", "FeatureFlag"],
};

export function peersCrds() {
  const crds = readdirSync(join(UPSTREAM, "crds")).flatMap((file) =>
    documentsOf(readFileSync(join(UPSTREAM, "crds", file), "utf8")),
  );
  // Keptn's older versions need its conversion webhook.
  for (const { spec } of crds)
    spec.versions = spec.versions.filter(({ storage }) => storage || !spec.group.includes("keptn"));
  const isMissing = (kind) => !crds.some(({ spec }) => spec.names.kind === kind);
  const others = Object.entries(ALSO_NEEDED).flatMap(([apiVersion, names]) =>
    names.filter(isMissing).map((kind) => openCrd({ apiVersion, kind })),
  );
  return [...crds.filter(({ spec }) => !spec.group.includes("knative")), ...others];
}

export async function startPeer(programs, name, folder, settings) {
  mkdirSync(CERTIFICATES, { recursive: true });
  for (const type of ["crt", "key"]) copyFileSync(join(folder, `apiserver.${type}`), join(CERTIFICATES, `tls.${type}`));
  const [module, log] = [join(folder, "plugin.wasm"), join(folder, `${name}.log`)];
  writeFileSync(module, "\0asm");
  const health = `127.0.0.1:${await freePort()}`;
  const flags = ["--metrics-bind-address=0", `--health-probe-bind-address=${health}`];
  if (OPEN_FEATURE.includes(name)) flags.push(`--webhook-cert-path=${CERTIFICATES}`);
  const environment = {
    ...settings,
    WITH_EXTENSIONS: "false",
    WASM_SERVER_FILE_PATH: module,
    CERT_MANAGER_ENABLED: "false",
  };
  const child = spawnLogged(join(programs, name), flags, log, environment);
  await until(name, async () => hasEnded(child) || (await fetch(`http://${health}/readyz`)).ok);
  if (hasEnded(child)) throw new Error(`${name} stopped: ${readFileSync(log, "utf8").slice(-1000)}`);
  return child;
}
