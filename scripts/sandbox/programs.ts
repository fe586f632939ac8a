import { execFile } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import type { Parsed } from "../../shared/api/parse.ts";
import { messageOf } from "../../shared/util/errors.ts";

const INSTALLERS = ["micromamba", "mamba", "conda"];
const NAMES = ["etcd", "kube-apiserver", "kube-controller-manager"];
const PACKAGES = ["kubernetes-server=1.34", "etcd"];

export type Programs = { etcd: string; apiServer: string; controllerManager: string };

function find(name: string, path = process.env.PATH): string | null {
  return which.sync(name, { path, nothrow: true });
}

function programsIn(path?: string): Programs | undefined {
  const [etcd, apiServer, controllerManager] = NAMES.map((name) => find(name, path));
  return etcd && apiServer && controllerManager ? { etcd, apiServer, controllerManager } : undefined;
}

/** From PATH, else from the cache, which is filled from conda-forge. The problem is one line that says what to do. */
export async function findPrograms(say: (line: string) => void): Promise<Parsed<Programs, string>> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "sluice", "kubernetes-1.34");
  const found = programsIn() ?? programsIn(join(cache, "bin"));
  if (found) return { value: found };

  const installer = INSTALLERS.map((name) => find(name)).find(Boolean);
  const advice = "put etcd, kube-apiserver and kube-controller-manager on PATH";
  if (!installer)
    return { problem: `No control plane: install micromamba (https://mamba.readthedocs.io), or ${advice}.` };

  say(`Fetching Kubernetes from conda-forge into ${cache}, once...`);
  try {
    await rm(cache, { recursive: true, force: true });
    await mkdir(dirname(cache), { recursive: true });
    const options = ["--yes", "--quiet", "--prefix", cache, "--override-channels", "--channel", "conda-forge"];
    await promisify(execFile)(installer, ["create", ...options, ...PACKAGES]);
  } catch (error) {
    await rm(cache, { recursive: true, force: true });
    const lastLine = messageOf(error).trim().split("\n").at(-1);
    return { problem: `No control plane: ${installer} failed (${lastLine}); ${advice}.` };
  }
  const fetched = programsIn(join(cache, "bin"));
  if (fetched) return { value: fetched };
  return { problem: `No control plane: conda-forge has none for this machine; ${advice}.` };
}
