// Headless Chromium, which can reach nothing but loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import which from "which";
import { endProcess } from "../../scripts/sandbox/processes.ts";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";

const CHROMIUM = which.sync("chromium", { nothrow: true });
export const hasChromium = Boolean(CHROMIUM);

/** With a `gatewayPort`, every name under example.com leads there. */
export async function launchChromium(gatewayPort = undefined) {
  const { chromium } = await import("playwright-core");
  const rules = `${gatewayPort ? `MAP *.example.com 127.0.0.1:${gatewayPort}, ` : ""}MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`;
  const args = [`--host-resolver-rules=${rules}`, "--no-proxy-server", "--disable-background-networking"];
  return chromium.launch({ executablePath: CHROMIUM, args });
}

/** Runs `sluice ui` on a free port. */
export async function startConsole(args, KUBECONFIG = "/dev/null", command = SLUICE_COMMAND) {
  const options = { env: { KUBECONFIG }, stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(process.execPath, [command, "ui", "--port=0", ...args], options);
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), once(child, "exit")]);
  return { url: /http:\S+/.exec(line)[0], stop: () => endProcess(child) };
}
