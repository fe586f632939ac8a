import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";

function lint(file, imported) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-lint-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { vcs, $schema, ...config } = JSON.parse(readFileSync("biome.json", "utf8"));
  writeFileSync(join(folder, "biome.json"), JSON.stringify(config));
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(join(folder, file), `import { thing } from "${imported}";\n\nthing();\n`);
  const { status, stderr } = spawnSync(resolve("node_modules/.bin/biome"), ["lint", file], {
    cwd: folder,
    encoding: "utf8",
  });
  return status === 0 ? "allowed" : stderr;
}

test.each([
  ["functions/a/index.ts", "../b/index.ts", "only its own folder"],
  ["functions/a/plan.ts", "../b/plan.ts", "only its own folder"],
  ["shared/engine/pass.ts", "../../functions/a/index.ts", "imports no function"],
  ["functions/a/plan.ts", "node:fs", "does no I/O"],
  ["functions/a/limits.ts", "node:fs/promises", "does no I/O"],
  ["functions/a/plan.ts", "../../shared/kube/api-client.ts", "does no I/O"],
  ["functions/a/plan.ts", "./read.ts", "does no I/O"],
  ["functions/a/plan.ts", "../../shared/api/object.ts", "allowed"],
  ["functions/a/read.ts", "../../shared/kube/client.ts", "allowed"],
])("%s importing %s: %s", (file, imported, conditionOf) => {
  expect(lint(file, imported)).toContain(conditionOf);
});
