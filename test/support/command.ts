import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";

export const yamlOf = (...objects) =>
  objects.map((item) => stringify(item, { aliasDuplicateObjects: false, version: "1.1" })).join("---\n");

/** Runs the built command in a new folder that holds `files`. */
export function sluice(args, { files = {}, input = "", env = {} } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "sluice-files-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  const options = { cwd, input, env: { KUBECONFIG: "/dev/null", ...env }, encoding: "utf8", maxBuffer: 2 ** 28 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [SLUICE_COMMAND, ...args], options);
  return { status, stdout, stderr };
}
