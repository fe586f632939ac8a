import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { isLongRun } from "../rigs/rigs.ts";

test.runIf(inject("programs") && isLongRun)("the demo plays on a real control plane and leaves nothing behind", () => {
  const scratch = mkdtempSync(join(tmpdir(), "sluice-demo-"));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const env = { ...process.env, TMPDIR: scratch, TSX_DISABLE_CACHE: "1" };
  const { status, stdout } = spawnSync(process.execPath, ["--import=tsx", "scripts/demo/index.ts"], {
    env,
    encoding: "utf8",
  });
  expect(stdout).toMatch(/lost +authentication.*\nStarting a throw-away Kubernetes/s);
  expect(stdout).toMatch(/\$ sluice status\n.*checkout/s);
  expect(stdout).toMatch(/6 writes. Limitador was told in \d+ ms.*successfully enforced/);
  expect(stdout).toMatch(/The pod of 1.1 is held.*FLAGD_RESOLVER=in-process/s);
  expect([status, readdirSync(scratch).filter((name) => name.startsWith("sluice"))]).toEqual([0, []]);
});
