import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** Where the operator of a fleet keeps one entry for each cluster. */
export interface Registry {
  /** May include names that are no cluster's. Undefined stands for the cluster whose messages name none. */
  names(): Promise<(string | undefined)[]>;
  /** Undefined if there is no such entry. Throws if the registry cannot be read. */
  read(name: string | undefined): Promise<string | undefined>;
}

function clusterIn(file: string): string {
  return file.replace(/\.(ya?ml|json)$/i, "");
}

export function folderRegistry(folder: string): Registry {
  return {
    names: async () => (await readdir(folder)).map(clusterIn),
    async read(name) {
      const [file, second] = (await readdir(folder)).filter((one) => clusterIn(one) === name);
      if (second) throw new Error(`${folder} has both ${file} and ${second}`);
      return file && readFile(join(folder, file), "utf8");
    },
  };
}
