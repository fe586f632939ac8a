// The file in which a repository says what to leave out, how to build its charts, and which changes it means.

import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import ignore from "ignore";
import * as z from "zod";
import { describeIssues } from "../../shared/util/errors.ts";
import { readDocuments } from "./documents.ts";
import { decoded } from "./files.ts";
import { type Finding, Findings } from "./findings.ts";

const CONFIG_FILE = ".sluice.yaml";

const reason = z.string().trim().min(1, "say why");
const configSchema = z.strictObject({
  ignore: z.array(z.string()).default([]),
  charts: z
    .array(
      z.strictObject({ path: z.string(), values: z.array(z.string()).default([]), namespace: z.string().optional() }),
    )
    .default([]),
  accept: z
    .array(
      z
        .strictObject({ loss: z.string().optional(), finding: z.string().optional(), reason })
        .refine(({ loss, finding }) => !loss !== !finding, "give either loss or finding"),
    )
    .default([]),
});

export type Config = z.infer<typeof configSchema> & {
  /** The folder that its paths start from. Without a file, it is the one that holds all the input. */
  root: string;
  file?: string;
  /** Set if it belongs to a newer checkout, so that the files which it names need not exist. */
  isBorrowed?: boolean;
};

/** The nearest one at or above these paths, within their repository. */
export function readConfig(paths: string[]): Config {
  const root = commonFolder(paths);
  for (let folder = root; ; folder = dirname(folder)) {
    const file = relative("", join(folder, CONFIG_FILE));
    if (existsSync(file)) return { ...parseConfig(file), root: folder, file };
    if (existsSync(join(folder, ".git")) || dirname(folder) === folder) return { ...configSchema.parse({}), root };
  }
}

function parseConfig(file: string): z.infer<typeof configSchema> {
  const findings = new Findings();
  const [entry, second] = readDocuments([{ name: file, text: decoded(readFileSync(file)) }], findings);
  const [unparsable] = findings.inOrder();
  if (unparsable) throw new Error(`${file}:${unparsable.line}: ${unparsable.message}`);
  if (second) throw new Error(`${file}: it must hold one document`);
  const { data, error } = configSchema.safeParse(entry?.value ?? {});
  if (data) return data;
  throw new Error(`${file}:${entry?.origin.lineOf(error.issues[0]?.path ?? [])}: ${describeIssues(error)}`);
}

export function commonFolder(paths: string[]): string {
  const folders = paths.map((path) =>
    path === "-"
      ? resolve()
      : statSync(path, { throwIfNoEntry: false })?.isDirectory()
        ? resolve(path)
        : dirname(resolve(path)),
  );
  let common = folders[0] ?? resolve();
  while (!folders.every((folder) => isWithin(folder, common))) common = dirname(common);
  return common;
}

export function isWithin(path: string, folder: string): boolean {
  return !/^\.\.($|[\\/])/.test(relative(folder, path));
}

/** The patterns are those of `.gitignore`. The function takes a path from the configuration's root. */
export function ignoring(patterns: string[]): (path: string) => boolean {
  const matcher = ignore({ ignorecase: false }).add(patterns);
  return (path) => ignore.isPathValid(path) && matcher.ignores(path);
}

export function isAccepted({ message }: Finding, { accept }: Config): boolean {
  return accept.some(({ finding }) => finding?.trim() === message);
}
