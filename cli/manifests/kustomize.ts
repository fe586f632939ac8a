// Sluice does not run kustomize, but must not take its files and patches for objects.
import { basename, dirname, resolve, sep } from "node:path";
import * as z from "zod";
import { fieldAt } from "../../shared/util/json.ts";
import type { Entry } from "./documents.ts";
import type { Findings } from "./findings.ts";

const patchFiles = z
  .array(z.union([z.string(), z.object({ path: z.string().default("") }).transform(({ path }) => path)]))
  .catch([]);

const kustomization = z
  .object({
    namespace: z.string().optional().catch(undefined),
    patches: patchFiles,
    patchesStrategicMerge: patchFiles,
    patchesJson6902: patchFiles,
  })
  .catch({ patches: [], patchesStrategicMerge: [], patchesJson6902: [] });

function isKustomization({ value, origin }: Entry): boolean {
  const isOfItsApi = String(fieldAt(value, ["apiVersion"])).startsWith("kustomize.config.k8s.io/");
  return isOfItsApi || /^kustomization\.ya?ml$/.test(basename(origin.file));
}

/** Whether the file's name has the word "patch", as `gateway-patch.yaml` does, or it lies in a folder such as `patches/`. */
export function isNamedAsPatch(file: string): boolean {
  const wordsOf = (name: string): string[] => name.replace(/([a-z])([A-Z])/g, "$1 $2").split(/[^a-z]+/i);
  const folders = dirname(file).split(sep);
  const lastWords = folders.map((folder) => wordsOf(folder).at(-1) ?? "");
  return [...lastWords, ...wordsOf(basename(file))].some((word) => /^patch(es)?$/i.test(word));
}

/** The documents that are neither kustomizations nor their patches, each with the namespace that the nearest kustomization above it sets. */
export function withoutKustomize(entries: Entry[], findings: Findings): (Entry & { namespace?: string })[] {
  const patches = new Set<string>();
  const namespaces = new Map<string, string>();
  for (const { value, origin } of entries.filter(isKustomization)) {
    const { namespace, ...lists } = kustomization.parse(value);
    const folder = resolve(dirname(origin.file));
    const paths = Object.values(lists).flat();
    for (const path of paths) patches.add(resolve(folder, path));
    if (namespace) namespaces.set(folder, namespace);
    if (paths.length > 0) {
      findings.at(origin, "note", "patches are not applied. To see their result: kustomize build | sluice plan -f -");
    }
  }
  const namespaceIn = (folder: string): string | undefined =>
    namespaces.get(folder) ?? (dirname(folder) === folder ? undefined : namespaceIn(dirname(folder)));
  return entries
    .filter((entry) => !isKustomization(entry) && !patches.has(resolve(entry.origin.file)))
    .map((entry) => ({ ...entry, namespace: namespaceIn(resolve(dirname(entry.origin.file))) }));
}
