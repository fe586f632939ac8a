// Builds kustomizations and Helm charts with the user's own programs.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { devNull } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { promisify } from "node:util";
import { parse } from "yaml";
import { kinds } from "../../shared/api/kinds.ts";
import { unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { fieldAt, type JsonRecord, recordAt } from "../../shared/util/json.ts";
import { LARGEST_INPUT_BYTES } from "./files.ts";

const PATIENCE_MS = 120_000;

export function isKustomization(file: string): boolean {
  return /^(kustomization\.ya?ml|Kustomization)$/.test(basename(file));
}

export function isChart(file: string): boolean {
  return basename(file) === "Chart.yaml";
}

/** A file that does not parse is empty here. Building it says why. */
async function fieldsOf(file: string): Promise<JsonRecord> {
  const parsed = await readFile(file, "utf8")
    .then((text): unknown => parse(text, { logLevel: "error", uniqueKeys: false }))
    .catch(() => undefined);
  return recordAt(parsed, []);
}

/** `uses` has the files and folders that it names. A component is only ever a part of another kustomization. */
export async function readKustomization(file: string): Promise<{ isComponent: boolean; uses: string[] }> {
  const { kind, namespace, ...fields } = await fieldsOf(file);
  const textsIn = (value: unknown, key: string): string[] => {
    if (typeof value === "string") return PATH_FIELDS.has(key) ? [value.replace(/^[^=]*=/, "")] : [];
    if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, key));
    return Object.entries(recordAt(value, [])).flatMap(([name, field]) => textsIn(field, name));
  };
  const charts = fields.helmCharts ? [String(fieldAt(fields, ["helmGlobals", "chartHome"]) ?? "charts")] : [];
  const paths = [...textsIn(fields, ""), ...charts].map((path) => resolve(dirname(file), path));
  return { isComponent: kind === "Component", uses: paths.filter((path) => existsSync(path)) };
}

const PATH_FIELDS = new Set([
  ...["resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators"],
  ...["path", "patches", "patchesStrategicMerge", "files", "envs", "valuesFile", "additionalValuesFiles"],
]);

export async function buildKustomization(file: string, options: string[]): Promise<string> {
  const args = [resolve(dirname(file)), ...options];
  const built = (await run("kustomize", ["build", ...args])) ?? (await run("kubectl", ["kustomize", ...args]));
  if (built === undefined) throw new Error("neither kustomize nor kubectl is installed");
  return built;
}

export interface Release {
  /** The chart's `Chart.yaml`. */
  file: string;
  values: string[];
  namespace: string;
}

/** A chart may write a policy only if the cluster has its kind, so it is told that all are there. */
export async function buildChart({ file, values, namespace }: Release): Promise<string> {
  const { name, type } = await fieldsOf(file);
  if (type === "library") return "";
  const served = Object.values(kinds).flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
  const built = await run("helm", [
    "template",
    `--namespace=${namespace}`,
    `--api-versions=${unique(served)}`,
    ...values.map((one) => `--values=${resolve(one)}`),
    "--",
    String(name)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 53)
      .replace(/^-|-$/g, ""),
    resolve(dirname(file)),
  ]);
  if (built === undefined) throw new Error("helm is not installed");
  return built;
}

/** Undefined if the program is not installed. It gets no kubeconfig, so it cannot ask a cluster. */
async function run(program: string, args: string[]): Promise<string | undefined> {
  const options = {
    env: { ...process.env, KUBECONFIG: devNull },
    timeout: PATIENCE_MS,
    maxBuffer: 4 * LARGEST_INPUT_BYTES,
  };
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    if (fieldAt(error, ["code"]) === "ENOENT") return undefined;
    const lines = String(fieldAt(error, ["stderr"]) ?? "").split("\n");
    const said = lines
      .filter((line) => !/^# Warning|^\s*$/.test(line))
      .join(" ")
      .slice(0, 1000);
    throw new Error(
      `${program} failed: ${fieldAt(error, ["killed"]) ? `it took over ${PATIENCE_MS / 1000} s` : said || messageOf(error)}`,
    );
  }
}
