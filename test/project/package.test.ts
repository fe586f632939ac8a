// What a user gets from `npm pack`.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hasRigs, rig } from "../rigs/rigs.ts";

test("the tarball holds the bundle alone, and runs in an empty folder with no other package", () => {
  const folder = mkdtempSync(join(tmpdir(), "sluice-package-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const run = (program, ...args) =>
    execFileSync(program, args, { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 });

  // From a copy without scripts, since packing builds again while other tests use the bundle.
  const { scripts, ...manifest } = JSON.parse(readFileSync("package.json", "utf8"));
  for (const path of [...manifest.files, "LICENSE"]) cpSync(path, join(folder, "source", path), { recursive: true });
  writeFileSync(join(folder, "source", "package.json"), JSON.stringify(manifest));
  const [{ filename, files }] = JSON.parse(run("npm", "pack", "./source", "--json"));
  run("npm", "install", "--offline", "--prefix=.", `./${filename}`);

  expect(files.map(({ path }) => path).filter((path) => !path.startsWith("dist/"))).toEqual([
    "LICENSE",
    "package.json",
  ]);
  expect(readdirSync(join(folder, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["sluice"]);
  expect(readFileSync(join(folder, "node_modules/sluice/dist/THIRD-PARTY-LICENSES.txt"), "utf8")).toMatch(
    /^zod [\d.]+ \(MIT\)\n\nMIT License/m,
  );
  expect(run("node_modules/.bin/sluice", "crds")).toContain("name: ratelimitpolicies.kuadrant.io");
  for (const node of hasRigs ? [process.execPath, rig("node")] : [process.execPath]) {
    expect(run(node, "node_modules/.bin/sluice", "plan", "-f", resolve("examples"))).toContain("per-user");
    expect(run(node, "node_modules/.bin/sluice", "topology", "-o", "svg", "-f", resolve("examples"))).toContain("<svg");
  }
});
