import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { sluice } from "../support/command.ts";

const node = (args, env) => spawnSync(process.execPath, args, { env, encoding: "utf8" });

test.each([
  [["run"], { SLUICE_WASM_URL: "nowhere" }, "error: invalid settings: SLUICE_WASM_URL"],
  [["run"], { K_SERVICE: "sluice" }, "SLUICE_TOKEN is required under Knative"],
  [["run"], { KUBECONFIG: "/no/such/file" }, "error: cannot read the kubeconfig"],
  [["run"], { KUBECONFIG: "/dev/null" }, "the kubeconfig: it is empty"],
  [["watch"], { SLUICE_QUEUE_URL: "https://sqs.example/1/plain" }, "SLUICE_QUEUE_URL: must name a FIFO queue"],
  [["watch", "--functions-url", "functions"], {}, "A URL starts with http"],
  [["run", "--webhook-port", "9443"], {}, "needs all of --webhook-port, --tls-cert and --tls-key"],
  [["run"], { SLUICE_FUNCTIONS: "gate" }, "SLUICE_FUNCTIONS"],
  [["serve"], { PORT: "x" }, "A port is a number"],
  [["dead-letters"], {}, "SLUICE_QUEUE_URL is not set"],
  [["run", "--port", "eighty"], {}, "A port is a number from 0 to 65535"],
])("sluice %j with %j ends with one line", (args, env, message) => {
  const { status, stderr } = node([SLUICE_COMMAND, ...args], { KUBECONFIG: "/no/such/file", ...env });
  expect([status, stderr.trim().split("\n")]).toEqual([1, [expect.stringContaining(message)]]);
});

test("with no control plane to be had, the demo says how to get one and plays in memory", () => {
  const empty = mkdtempSync(join(tmpdir(), "sluice-empty-"));
  onTestFinished(() => rmSync(empty, { recursive: true }));
  const { status, stdout } = node(["--import=tsx", "scripts/demo/index.ts"], { PATH: empty, XDG_CACHE_HOME: empty });
  expect(stdout).toMatch(/^No control plane: install micromamba.*\nPlaying in memory/m);
  expect(stdout).toContain("limit per-user on shop/toys: 20 in 10 s");
  expect(stdout).toMatch(/The pod of 1.1 is held.*FLAGD_RESOLVER=in-process/s);
  expect(status).toBe(0);
});

function topologyWith(cluster, user) {
  const kubeconfig = {
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "a", user }],
  };
  return sluice(["topology", "--kubeconfig=config"], { files: { config: JSON.stringify(kubeconfig) } });
}

test("a kubeconfig's SOCKS proxy is called", () => {
  const { stderr } = topologyWith({ "proxy-url": "socks5://127.0.0.1:9" }, {});
  expect(stderr).toContain("ECONNREFUSED 127.0.0.1:9");
});

test("a kubeconfig's token command is read", () => {
  const config = { "cmd-path": "/bin/echo", "cmd-args": "{}", "token-key": "{.token}", "expiry-key": "{.expiry}" };
  const { stderr } = topologyWith({}, { "auth-provider": { name: "gcp", config } });
  expect(stderr).toContain("ECONNREFUSED 127.0.0.1:1");
});
