// Builds a release twice, publishes it to a registry on loopback, and installs its package. `npm run test:release` runs this.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import manifest from "../package.json" with { type: "json" };
import { endProcess, freePort, spawnLogged, until } from "../scripts/sandbox/processes.ts";
import { startConsole } from "./rigs/browser.ts";
import { documentsOf, RIGS, rig } from "./rigs/rigs.ts";
import { exampleObjects } from "./support/manual.ts";

const { version } = manifest;
const folder = mkdtempSync(join(tmpdir(), "sluice-release-"));
const released = (name) => join(folder, "first/build/release", name);
const env = { ...process.env, PATH: `${process.env.PATH}:${RIGS}/bin`, COSIGN_PASSWORD: "", DOCKER_CONFIG: folder };
const bash = (script, cwd = folder) =>
  execFileSync("bash", ["--norc", "-euo", "pipefail", "-c", script], { cwd, env, encoding: "utf8", stdio: "pipe" });
let registry;
let repository;

/** The rigs' Node with its libraries stands in for the base image, also under the name of the other architecture. */
function pushBase(name) {
  mkdirSync(join(folder, "base/nodejs/bin"), { recursive: true });
  bash(`cp ${rig("node")} base/nodejs/bin; mkdir base/nodejs/lib
    for library in $(ldd ${rig("node")} | grep -o '/[^ ]*'); do
      if [[ $library == ${RIGS}/* ]]; then cp -L $library base/nodejs/lib; else cp -L --parents $library base; fi
    done
    tar -C base -cf base.tar . && crane append --oci-empty-base -f base.tar -t ${name}:plain
    for arch in amd64 arm64; do crane mutate ${name}:plain --set-platform linux/$arch -t ${name}:$arch; done
    crane index append -m ${name}:amd64 -m ${name}:arm64 -t ${name}:all`);
}

beforeAll(async () => {
  const address = `127.0.0.1:${await freePort()}`;
  registry = spawnLogged(
    bash("command -v crane").trim(),
    ["registry", "serve", "--address", address],
    join(folder, "log"),
  );
  await until("the registry", () => fetch(`http://${address}/v2/`));
  pushBase(`${address}/base`);
  repository = `${address}/sluice`;
  env.SLUICE_BASE_IMAGE = `${address}/base:all`;
  // In another folder, at another time and with other modes.
  for (const [name, umask] of [
    ["first", "022"],
    ["second/deeper", "077"],
  ])
    bash(
      `umask ${umask}; git clone -q ${resolve(".")} ${name}; cd ${name}; npm ci --ignore-scripts; npm run release -- ${repository}`,
    );
});

afterAll(async () => {
  await endProcess(registry);
  rmSync(folder, { recursive: true });
});

test("two builds of one commit are identical", () => {
  const sums = readFileSync(released("SHA256SUMS"), "utf8");
  expect([sums.trim().split("\n").length, bash("cat second/deeper/build/release/SHA256SUMS")]).toEqual([8, sums]);
});

test("the image and the chart are signed, and the chart and the manifests name that image", () => {
  const [chart, key] = [`${repository}/charts/sluice`, join(folder, "cosign")];
  // Without a log of signatures and with an empty root of trust, so that nothing leaves this machine.
  bash(`cosign generate-key-pair; cosign generate-key-pair --output-key-prefix other; cosign trusted-root create >root.json
    first/scripts/release/publish.sh ${repository} --key ${key}.key --use-signing-config=false --tlog-upload=false --trusted-root ${folder}/root.json`);
  for (const command of [
    `verify ${repository}:${version}`,
    `verify ${chart}:${version}`,
    `verify-blob ${released("SHA256SUMS")} --bundle ${released("SHA256SUMS.sigstore.json")}`,
  ]) {
    bash(`cosign ${command} --key ${key}.pub --insecure-ignore-tlog --trusted-root root.json`);
    expect(() => bash(`cosign ${command} --key other.pub --insecure-ignore-tlog --trusted-root root.json`)).toThrow();
  }

  const { manifests } = JSON.parse(bash(`crane manifest ${repository}:${version}`));
  expect(manifests.map(({ platform }) => platform.architecture)).toEqual(["amd64", "arm64"]);
  const image = `${repository}:${version}@${bash(`crane digest ${repository}:${version}`).trim()}`;
  for (const text of [
    bash(`helm template sluice oci://${chart} --version ${version} --plain-http`),
    readFileSync(released("install.yaml"), "utf8"),
  ])
    expect(documentsOf(text).flatMap(({ spec }) => spec?.template?.spec.containers[0].image ?? [])).toEqual([
      image,
      image,
      image,
    ]);
  bash(`mkdir root; crane export ${repository}:${version} - | tar -x -C root`);
  expect(bash("root/nodejs/bin/node root/app/dist/sluice.js --version").trim()).toBe(version);
});

test.each([
  ["a tarball", () => released(`sluice-${version}.tgz`)],
  ["a git URL", () => `git+file://${resolve(".")}`],
])("installed from %s, it plans, serves the console and is a plugin of kubectl", async (_, source) => {
  const prefix = mkdtempSync(join(folder, "installed-"));
  bash(`npm install --prefix . ${source()}`, prefix);
  const examples = resolve("examples/repository");
  expect(bash(`PATH=$PWD/node_modules/.bin:$PATH kubectl sluice plan -f ${examples}`, prefix)).toContain("Enforced");
  const { url, stop } = await startConsole(["-f", examples], "/dev/null", join(prefix, "node_modules/.bin/sluice"));
  onTestFinished(stop);
  expect(await (await fetch(url)).text()).toContain("Nothing needs attention");
  expect((await (await fetch(`${url}api/overview`)).json()).traffic.value.routes).toHaveLength(3);
});

test("the Lambda bundle can be packaged with no clone, and each SBOM has what its bundle has", () => {
  bash(
    `tar -xf ${released("sluice-lambda.tgz")}; cd sluice-lambda; ${resolve("node_modules/.bin/osls")} package --stage prod --region eu-west-1`,
  );
  expect(bash("cat sluice-lambda/.serverless/*.zip | grep -ac build/lambda/lambda.mjs")).not.toBe("0\n");
  const namesIn = (file) => JSON.parse(readFileSync(released(file), "utf8")).components.map(({ name }) => name);
  const among = (file) => ["hono", "preact", "vitest"].filter((name) => namesIn(file).includes(name));
  expect([among("sluice.cdx.json"), among("sluice-lambda.cdx.json")]).toEqual([["hono", "preact"], ["hono"]]);
});

test("the schemas accept the examples, and refuse a misspelt field", () => {
  bash(`tar -xf ${released("sluice-schemas.tgz")}`);
  const accepts = (item) => {
    const [group, apiVersion] = item.apiVersion.split("/");
    const text = readFileSync(join(folder, "schemas", group, `${item.kind.toLowerCase()}_${apiVersion}.json`), "utf8");
    return z.fromJSONSchema(JSON.parse(text)).safeParse(item).success;
  };
  const own = exampleObjects().filter(({ apiVersion }) => /kuadrant|keptn|openfeature/.test(apiVersion));
  expect([own.length > 10, own.filter((item) => !accepts(item))]).toEqual([true, []]);
  const policy = own.find(({ kind }) => kind === "RateLimitPolicy");
  expect(accepts(parse(JSON.stringify(policy).replace('"rates"', '"rate"')))).toBe(false);
});
