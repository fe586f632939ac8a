import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const IMPORTS = [
  ["functions/a/index.ts", "../b/index.ts", "only its own folder"],
  ["functions/a/plan.ts", "../b/plan.ts", "only its own folder"],
  ["functions/a/part/plan.ts", "../../b/plan.ts", "only its own folder"],
  ["shared/engine/run.ts", "../../functions/a/index.ts", "imports no function"],
  ["functions/a/plan.ts", "node:fs", "does no I/O"],
  ["functions/a/limits.ts", "node:fs/promises", "does no I/O"],
  ["functions/a/plan.ts", "../../shared/kube/api-client.ts", "does no I/O"],
  ["functions/a/plan.ts", "../../shared/engine/run.ts", "does no I/O"],
  ["functions/a/plan.ts", "./read.ts", "does no I/O"],
  ["functions/a/part/plan.ts", "../read.ts", "does no I/O"],
  ["functions/a/part/plan.ts", "../../../shared/kube/connection.ts", "does no I/O"],
  ["shared/gateway-api/graph.ts", "../kube/client.ts", "does no I/O"],
  ["shared/gateway-api/graph.ts", "../api/kuadrant/rate-limit-policy.ts", "knows no policy kind"],
  ["functions/a/part/more/plan.ts", "../../../b/plan.ts", "only its own folder"],
  ["functions/a/part/more/plan.ts", "../../read.ts", "does no I/O"],
  ["functions/data-plane/model/config.ts", "../output/limits.ts", "only earlier stages"],
  ["functions/data-plane/output/wasm/encode.ts", "../../policies/kinds.ts", "only earlier stages"],
  ["functions/data-plane/policies/auth/policy.ts", "../../output/limits.ts", "only earlier stages"],
  ["functions/data-plane/translate/gateway.ts", "../retain/gateway.ts", "only earlier stages"],
  ["functions/data-plane/status/write.ts", "../analysis/view.ts", "only earlier stages"],
  ["functions/data-plane/retain/gateway.ts", "../../../shared/kube/cache.ts", "takes no cache"],
  ["functions/data-plane/retain/gateway.ts", "../translate/plan.ts", "allowed"],
  ["cli/output/summary.ts", "../../functions/a/plan.ts", "only through its inspect.ts"],
  ["cli/output/summary.ts", "../../functions/a/part/plan.ts", "only through its inspect.ts"],
  ["infra/watcher/watcher.ts", "../../scripts/sandbox/sandbox.ts", "no script"],
  ["functions/a/plan.ts", "../../shared/api/object.ts", "allowed"],
  ["functions/a/part/plan.ts", "../names.ts", "allowed"],
  ["functions/a/read.ts", "../../shared/kube/client.ts", "allowed"],
  ["cli/output/summary.ts", "../../functions/a/inspect.ts", "allowed"],
];

/** Lints these files with the project's configuration. */
function lint(files) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-lint-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { vcs, $schema, ...config } = JSON.parse(readFileSync("biome.json", "utf8"));
  const plugins = Object.fromEntries(config.plugins.map((file) => [file, readFileSync(file, "utf8")]));
  for (const [file, text] of Object.entries({ ...files, ...plugins, "biome.json": JSON.stringify(config) })) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }
  const { status, stderr } = spawnSync(resolve("node_modules/.bin/biome"), ["lint", ...Object.keys(files)], {
    cwd: folder,
    encoding: "utf8",
  });
  return status === 0 ? "allowed" : stderr;
}

test.each(IMPORTS)("%s importing %s: %s", (file, imported, expected) => {
  expect(lint({ [file]: `import { thing } from "${imported}";\n\nthing();\n` })).toContain(expected);
});

test("a circle of imports is refused, even if it holds only types", () => {
  const importing = (own, other) =>
    `import type { ${other} } from "./${other}.ts";\n\nexport type ${own} = ${other}[];\n`;
  expect(lint({ "shared/A.ts": importing("A", "B"), "shared/B.ts": importing("B", "A") })).toContain("noImportCycles");
});
