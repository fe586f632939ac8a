import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { compareText } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import type { Findings } from "./findings.ts";

const LARGEST_INPUT_BYTES = 16 * 2 ** 20;

export type TextFile = { name: string; text: string };

/** Of each file, folder or `-`. A file that cannot be read is a finding, but input past the limit ends the command. */
export async function readFiles(paths: string[], findings: Findings): Promise<TextFile[]> {
  const files: TextFile[] = [];
  let budget = LARGEST_INPUT_BYTES;
  for (const path of new Set((await Promise.all(paths.map(filesAt))).flat())) {
    const name = path === "-" ? "<stdin>" : path;
    if (path === "-" && process.stdin.isTTY)
      console.error("reading from the terminal: paste the YAML, then press Ctrl-D");
    try {
      const chunks: Buffer[] = [];
      for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
        budget -= chunk.length;
        if (budget < 0) break;
        chunks.push(chunk);
      }
      if (budget >= 0) files.push({ name, text: decoded(Buffer.concat(chunks)) });
    } catch (error) {
      findings.add({ severity: "error", file: name, message: messageOf(error) });
    }
    if (budget < 0) throw new Error(`${name}: the input is over the limit of ${LARGEST_INPUT_BYTES / 2 ** 20} MiB`);
  }
  return files;
}

function decoded(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("this is not UTF-8 text: save it as UTF-8");
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

async function filesAt(path: string): Promise<string[]> {
  if (path === "-") return [path];
  const stats = await stat(path).catch(() => undefined);
  if (!stats) throw new Error(`the path ${JSON.stringify(path)} does not exist`);
  return stats.isDirectory() ? filesUnder(path) : [path];
}

async function filesUnder(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true }))
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .sort((left, right) => compareText(left.name, right.name));
  const found = entries.map((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return filesUnder(path);
    return /\.(ya?ml|json)$/i.test(entry.name) ? [path] : [];
  });
  return (await Promise.all(found)).flat();
}
