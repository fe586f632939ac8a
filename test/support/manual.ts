// The pages of the manual, and the examples in them.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { documentsOf } from "../rigs/rigs.ts";

export const read = (page) => readFileSync(page, "utf8");

/** The objects of `examples/*.yaml`, in an order in which they can be applied. */
export function exampleObjects() {
  const files = readdirSync("examples").filter((file) => file.endsWith(".yaml"));
  const objects = files.flatMap((file) => documentsOf(read(`examples/${file}`)));
  return [...objects.filter(({ kind }) => kind === "Namespace"), ...objects.filter(({ kind }) => kind !== "Namespace")];
}

export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  "CHANGELOG.md",
  ...readdirSync("docs", { recursive: true }).flatMap((file) => (file.endsWith(".md") ? `docs/${file}` : [])),
];

/** Each fenced block. `output` is the `text` block that follows it directly, if one does. */
export function blocksIn(page) {
  const blocks = [...read(page).matchAll(/^( *)```(\w*)\n(.*?)^\1```\n(?:\n\1```text\n(.*?)^\1```$)?/gms)];
  const unindented = (text, indent) => text?.replace(new RegExp(`^${indent}`, "gm"), "");
  return blocks.map(([, indent, language, text, output]) => ({
    language,
    text: unindented(text, indent),
    output: unindented(output, indent),
  }));
}

export const linesOf = ({ text }) =>
  text
    .replace(/\s*\\\n\s*/g, " ")
    .trim()
    .split("\n");

/** The lines of a page's `sh` blocks, with continued lines joined. */
export const commandsIn = (page) => blocksIn(page).flatMap((block) => (block.language === "sh" ? linesOf(block) : []));

/** Runs one such line in bash. What it would write to a file is dropped. */
export function runLine(line, { cwd = ".", kubeconfig = "/dev/null" } = {}) {
  const script = `sluice() { "${process.execPath}" "${SLUICE_COMMAND}" "$@"; }; ${line.replace(/ > [\w./-]+/, " > /dev/null")}`;
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
    execFile(
      "bash",
      ["-c", script],
      { cwd, env: { PATH: process.env.PATH, KUBECONFIG: kubeconfig } },
      done,
    ).stdin.end();
  });
}
