// Finds what a repository would send to a cluster: plain files, built kustomizations and rendered charts.

import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import pMap from "p-map";
import { messageOf } from "../../shared/util/errors.ts";
import { buildChart, buildKustomization, isChart, isKustomization, type Release, readKustomization } from "./builds.ts";
import { type Config, ignoring, isWithin } from "./config.ts";
import {
  filesAt,
  InputTooLarge,
  LARGEST_INPUT_BYTES,
  mayHoldObjects,
  nameOfInput,
  readText,
  type TextFile,
} from "./files.ts";

export interface ReadOptions {
  /** For the objects that name none. */
  namespace: string;
  /** More arguments for `kustomize build`. */
  kustomizeOptions?: string;
}

export interface ManifestSource extends TextFile {
  /** Its place in the repository, which is the same in every checkout. */
  path: string;
  /** Set for a file in or below a kustomization's folder that no kustomization lists. */
  isUnlisted?: boolean;
  /** For a release of a chart: the chart's place. */
  chart?: string;
  /** Why it cannot be read or built. It then has no text. */
  failure?: string;
}

type Pending = Omit<ManifestSource, "text"> & { read(): Promise<string>; mayFail?: boolean };

export async function readSources(paths: string[], config: Config, options: ReadOptions): Promise<ManifestSource[]> {
  const placeOf = (file: string): string => relative(config.root, file).split(sep).join("/");
  const isIgnored = ignoring(config.ignore);
  const found = await filesAt(paths, (path) => isIgnored(placeOf(path) + (path.endsWith("/") ? "/" : "")));
  const isBelow = (markers: string[]): ((file: string) => boolean) => {
    const folders = markers.map((marker) => resolve(dirname(marker)));
    return (file) => file !== "-" && folders.some((folder) => resolve(file).startsWith(folder + sep));
  };

  // A chart's templates and subcharts are Helm's to read.
  const allCharts = found.filter(isChart);
  const charts = allCharts.filter((one) => !isBelow(allCharts.filter((other) => other !== one))(one));
  const isInChart = isBelow(charts);
  const others = found.filter((file) => !isInChart(file));
  const kustomizations = await Promise.all(
    others.filter(isKustomization).map(async (file) => ({ file, ...(await readKustomization(file)) })),
  );
  const used = new Set(kustomizations.flatMap(({ uses }) => uses));
  const isInKustomization = isBelow(kustomizations.map(({ file }) => file));

  const plain = others
    .filter((file) => !isKustomization(file) && !used.has(resolve(file)))
    .map((file): Pending => {
      const isNamed = paths.includes(file);
      const read = async (): Promise<string> => {
        const text = await readText(file, isNamed ? LARGEST_INPUT_BYTES : undefined);
        return isNamed || mayHoldObjects(text) ? text : "";
      };
      return { name: nameOfInput(file), path: placeOf(file), isUnlisted: !isNamed && isInKustomization(file), read };
    });
  const extra = options.kustomizeOptions?.split(/\s+/).filter(Boolean) ?? [];
  const built = kustomizations
    .filter(({ file, isComponent }) => !isComponent && !used.has(resolve(dirname(file))))
    .map(
      ({ file }): Pending => ({
        name: file,
        path: placeOf(file),
        isBuilt: true,
        read: () => buildKustomization(file, extra),
      }),
    );
  const released = charts
    .filter((file) => ![dirname(file), dirname(dirname(file))].some((folder) => used.has(resolve(folder))))
    .flatMap((file) => releasesOf(file, found, config, options.namespace))
    .map(({ mayFail, ...release }): Pending => {
      const name = release.values.at(-1) ?? release.file;
      const chart = placeOf(dirname(release.file));
      const path = isWithin(name, dirname(release.file)) ? placeOf(name) : `${chart}/${placeOf(name)}`;
      return { name, path, chart, isBuilt: true, mayFail, read: () => buildChart(release) };
    });

  let size = 0;
  async function sourceOf({ read, mayFail, ...source }: Pending): Promise<ManifestSource> {
    try {
      const text = await read();
      // Overlays repeat their base, so each has the limit to itself.
      if (!source.isBuilt) size += text.length;
      if (Math.max(size, text.length) > LARGEST_INPUT_BYTES) throw new InputTooLarge(source.name);
      return { ...source, text };
    } catch (error) {
      if (error instanceof InputTooLarge) throw error;
      const failure = `${source.isBuilt ? "cannot be built: " : ""}${messageOf(error)}`;
      return { ...source, text: "", failure: mayFail ? undefined : failure };
    }
  }
  return pMap([...plain, ...built, ...released], sourceOf, { concurrency: availableParallelism() });
}

/**
 * Those that the configuration lists. Otherwise the chart's defaults, and each file such as `values-prod.yaml` beside them.
 * Where there are such files, the defaults alone need not be enough.
 */
function releasesOf(
  file: string,
  found: string[],
  config: Config,
  namespace: string,
): (Release & { mayFail?: boolean })[] {
  const inRoot = (path: string): string => relative("", join(config.root, path));
  const listed = config.charts.filter(({ path }) => resolve(inRoot(path)) === resolve(dirname(file)));
  const releases = listed.map((one) => ({
    file,
    values: one.values.map(inRoot),
    namespace: one.namespace ?? namespace,
  }));
  if (releases.length > 0)
    return releases.filter(({ values }) => !config.isBorrowed || values.every((one) => existsSync(one)));
  const variants = found.filter(
    (one) => dirname(one) === dirname(file) && /^values[-._].+\.ya?ml$/.test(basename(one)),
  );
  return [
    { file, values: [], namespace, mayFail: variants.length > 0 },
    ...variants.map((one) => ({ file, values: [one], namespace })),
  ];
}
