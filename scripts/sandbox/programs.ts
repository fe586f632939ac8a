import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Parsed } from "../../shared/api/parse.ts";
import { messageOf } from "../../shared/util/errors.ts";

const INSTALLERS = ["micromamba", "mamba", "conda"];
const PACKAGES = ["kubernetes-server=1.34", "etcd"];

export interface Programs {
  etcd: string;
  apiServer: string;
  controllerManager: string;
}

function findIn(folders: string[], name: string): string | undefined {
  return folders
    .map((folder) => join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

function programsIn(folders: string[]): Programs | undefined {
  const [etcd, apiServer, controllerManager] = ["etcd", "kube-apiserver", "kube-controller-manager"].map((name) =>
    findIn(folders, name),
  );
  return etcd && apiServer && controllerManager ? { etcd, apiServer, controllerManager } : undefined;
}

/** From PATH, else from the cache, which is filled from conda-forge. The problem is one line that says what to do. */
export async function findPrograms(say: (line: string) => void): Promise<Parsed<Programs, string>> {
  const path = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "sluice", "kubernetes-1.34");
  const found = programsIn(path) ?? programsIn([join(cache, "bin")]);
  if (found) return { value: found };

  const installer = INSTALLERS.map((name) => findIn(path, name)).find(Boolean);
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
    return {
      problem: `No control plane: ${installer} failed (${messageOf(error).trim().split("\n").at(-1)}); ${advice}.`,
    };
  }
  const fetched = programsIn([join(cache, "bin")]);
  return fetched
    ? { value: fetched }
    : { problem: `No control plane: conda-forge has none for this machine; ${advice}.` };
}
