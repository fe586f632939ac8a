import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { compareText, sumOf, unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { fieldAt } from "../../shared/util/json.ts";
import type { Findings } from "./findings.ts";

export const LARGEST_INPUT_BYTES = 16 * 2 ** 20;
/** For a file in a folder, which may turn out to be data. */
const LARGEST_FILE_BYTES = 8 * LARGEST_INPUT_BYTES;

/** The lines of a built text mean nothing to the user. */
export type TextFile = { name: string; text: string; isBuilt?: boolean };

export class InputTooLarge extends Error {
  constructor(name: string) {
    super(`${name}: the input is over the limit of ${LARGEST_INPUT_BYTES / 2 ** 20} MiB`);
  }
}

/** Of each file, folder or `-`. A file that cannot be read is a finding, but input past the limit ends the command. */
export async function readFiles(paths: string[], findings: Findings): Promise<TextFile[]> {
  const files: TextFile[] = [];
  for (const path of await filesAt(paths)) {
    try {
      files.push({
        name: nameOfInput(path),
        text: await readText(path, LARGEST_INPUT_BYTES - sumOf(files, ({ text }) => text.length)),
      });
    } catch (error) {
      if (error instanceof InputTooLarge) throw error;
      findings.add({ severity: "error", file: nameOfInput(path), message: messageOf(error) });
    }
  }
  return files;
}

export function nameOfInput(path: string): string {
  return path === "-" ? "<stdin>" : path;
}

export async function readText(path: string, mostBytes = LARGEST_FILE_BYTES): Promise<string> {
  if (path === "-" && process.stdin.isTTY)
    console.error("reading from the terminal: paste the YAML, then press Ctrl-D");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
    size += chunk.length;
    if (size > mostBytes) throw new InputTooLarge(nameOfInput(path));
    chunks.push(chunk);
  }
  return decoded(Buffer.concat(chunks));
}

export function decoded(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("this is not UTF-8 text: save it as UTF-8");
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

/** A test that is far cheaper than parsing YAML, and that values files and data fail. */
export function mayHoldObjects(text: string): boolean {
  if (!/apiVersion|kind["']?\s*:/i.test(text)) return false;
  const { value: json } = /^\s*[[{]/.test(text) ? parseJsonAs(z.unknown(), text) : {};
  const isObject = (one: unknown): boolean =>
    ["apiVersion", "kind"].some((key) => fieldAt(one, [key])) &&
    ["metadata", "items", "spec"].some((key) => fieldAt(one, [key])) &&
    (Array.isArray(fieldAt(one, ["items"])) ? /List$/.test(String(fieldAt(one, ["kind"]))) : true);
  if (json) return [json].flat().some(isObject);
  return text.length < 2 ** 18 || /^(?:[ -]{0,4}|\{.*)["']?(?:apiVersion|kind)["']?\s*:/m.test(text);
}

/** `isIgnored` is asked about what is found in the folders. The path of a folder ends in a slash. */
export async function filesAt(paths: string[], isIgnored = (_path: string): boolean => false): Promise<string[]> {
  async function filesUnder(folder: string): Promise<string[]> {
    const entries = (await readdir(folder, { withFileTypes: true }))
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
      .sort((left, right) => compareText(left.name, right.name));
    const found = entries.map((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return isIgnored(`${path}/`) ? [] : filesUnder(path);
      return /\.(ya?ml|json)$|^Kustomization$/i.test(entry.name) && !isIgnored(path) ? [path] : [];
    });
    return (await Promise.all(found)).flat();
  }
  const found = paths.map(async (path) => {
    if (path === "-") return [path];
    const stats = await stat(path).catch(() => undefined);
    if (!stats) throw new Error(`the path ${JSON.stringify(path)} does not exist`);
    return stats.isDirectory() ? filesUnder(path) : [path];
  });
  return unique((await Promise.all(found)).flat());
}
