import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/util/errors.ts";

export function spawnLogged(program: string, args: string[], logFile: string, env?: NodeJS.ProcessEnv): ChildProcess {
  const log = openSync(logFile, "a");
  const child = spawn(program, args, { env, stdio: ["ignore", log, log] });
  closeSync(log);
  const kill = (): boolean => child.kill("SIGKILL");
  process.once("exit", kill);
  child.once("exit", () => process.off("exit", kill));
  return child;
}

export function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

export async function endProcess(child: ChildProcess, signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
  if (hasEnded(child)) return;
  child.kill(signal);
  await once(child, "exit");
}

/** The port is left in TIME_WAIT, so for a minute the kernel gives it only to a program that asks for it by number. */
export async function freePort(): Promise<number> {
  const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(connect(port, "127.0.0.1").resume(), "close");
  server.close();
  return port;
}

/** The first value of `probe` that is not false or undefined. A probe that throws is tried again. */
export async function until<Value>(
  what: string,
  probe: () => Promise<Value | false | undefined>,
  everyMs = 100,
  patienceMs = 90_000,
): Promise<Value> {
  let lastError = "";
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(everyMs)) {
    try {
      const value = await probe();
      if (value !== false && value !== undefined) return value;
    } catch (error) {
      lastError = `: ${messageOf(error)}`;
    }
  }
  throw new Error(`gave up waiting for ${what}${lastError}`);
}
