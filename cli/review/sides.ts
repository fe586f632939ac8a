// Reads the old and the new files of a comparison.

import { relative, resolve } from "node:path";
import { type Config, commonFolder, ignoring, readConfig } from "../manifests/config.ts";
import type { ParsedDocuments } from "../manifests/documents.ts";
import { type Finding, Findings } from "../manifests/findings.ts";
import { entriesOf } from "../manifests/intake.ts";
import { type ReadOptions, readSources } from "../manifests/sources.ts";
import type { ParsedSource } from "./environments.ts";

type Sides = { before: ParsedSource[]; after: ParsedSource[]; unread: Finding[]; config: Config };

/**
 * A pattern that only the new files ignore excuses input that cannot be read. Whatever can be read there is still compared
 * once, so that a change cannot hide itself.
 */
export async function readSides(oldPaths: string[], newPaths: string[], options: ReadOptions): Promise<Sides> {
  const own = readConfig(oldPaths);
  const config = readConfig(newPaths);
  const ignore = own.ignore.filter((pattern) => config.ignore.includes(pattern));
  // Both sides must name a file alike, though the configuration is new and lies above the input.
  const root = resolve(commonFolder(oldPaths), relative(commonFolder(newPaths), config.root));
  const old = own.file ? own : { ...config, root, isBorrowed: true };
  const isExcused = ignoring(config.ignore);
  const unread: Finding[] = [];
  const parsed: ParsedDocuments = new Map();
  const failed = new Set<string>();
  const read = async (paths: string[], side: Config): Promise<ParsedSource[]> =>
    (await readSources(paths, { ...side, ignore }, options)).flatMap((source) => {
      const findings = new Findings();
      const entries = entriesOf([source], findings, parsed);
      const isSaid = (one: Finding): boolean =>
        paths === oldPaths && failed.has(source.path) && one.severity === "error";
      if (!isExcused(source.path)) unread.push(...findings.inOrder().filter((one) => !isSaid(one)));
      if (findings.has("error")) failed.add(source.path);
      return { ...source, entries };
    });
  const after = await read(newPaths, config);
  const before = await read(oldPaths, old);
  // With one side missing, every object of the other would show as added or removed.
  const unbuilt = new Set([...before, ...after].filter(({ failure }) => failure).map(({ path }) => path));
  const isUsable = ({ path }: ParsedSource): boolean => !unbuilt.has(path);
  return { before: before.filter(isUsable), after: after.filter(isUsable), unread, config };
}
