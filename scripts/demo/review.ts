// The first part of the demo: what a pull request would do to traffic. It needs no cluster.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SLUICE_COMMAND } from "../sandbox/sandbox.ts";

const REPOSITORY = fileURLToPath(new URL("../../examples/repository", import.meta.url));
const EDITED_FILE = "teams/accounts/routes.yaml";

/** Runs the command as a user would, and prints its answer. */
export function showCommand(args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv }): void {
  const { stdout, stderr } = spawnSync(process.execPath, [SLUICE_COMMAND, ...args], { ...options, encoding: "utf8" });
  console.log(`$ sluice ${args.join(" ")}\n${(stdout + stderr).trimEnd().replace(/^(?=.)/gm, "  ")}`);
}

/** Until it is interrupted. Without a control plane, the console shows the example repository. */
export async function showConsole(kubeconfig: string | undefined): Promise<void> {
  console.log(
    `\n${kubeconfig ? `The cluster stays, with KUBECONFIG=${kubeconfig}. ` : ""}Press Ctrl-C to end the demo.`,
  );
  const source = kubeconfig ? ["--kubeconfig", kubeconfig] : ["-f", REPOSITORY];
  const child = spawn(process.execPath, [SLUICE_COMMAND, "ui", "--port=0", ...source], { stdio: "inherit" });
  process.once("exit", () => child.kill());
  await once(child, "exit");
}

export function showReview(): void {
  const cwd = mkdtempSync(join(tmpdir(), "sluice-review-"));
  try {
    for (const branch of ["main", "branch"]) cpSync(REPOSITORY, join(cwd, branch), { recursive: true });
    const file = join(cwd, "branch", EDITED_FILE);
    writeFileSync(
      file,
      readFileSync(file, "utf8").replace("name: profiles, namespace", "name: user-profiles, namespace"),
    );
    console.log("A pull request renames a route, and forgets the policies that name it.");
    showCommand(["plan", "-f", "branch", "--against", "main"], { cwd });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
