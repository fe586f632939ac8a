import { styleText } from "node:util";
import { stringify } from "yaml";
import { unique } from "../../shared/util/collections.ts";
import { stringifyJson } from "../../shared/util/json.ts";
import { type Findings, locationOf } from "../manifests/findings.ts";

const SEVERITY_COLOURS = { error: "red", warning: "yellow", note: "cyan" } as const;

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold";
type ColourOf = (line: string) => Colour | undefined;

/** Users' text cannot move the cursor, or start a line of its own. */
export function print(stream: NodeJS.WriteStream, lines: string[], colourOf?: ColourOf): void {
  const isColoured = stream.isTTY && !process.env.NO_COLOR;
  const shown = lines.map((line) => {
    const text = escapeControls(line);
    const colour = isColoured ? colourOf?.(line) : undefined;
    return `${colour ? styleText(colour, text, { validateStream: false }) : text}\n`;
  });
  stream.write(shown.join(""));
}

/** Those that turn the direction of text round could make a line read as its opposite. */
export function escapeControls(text: string): string {
  return text.replace(/(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (control) => {
    const code = control.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

export function printJson(value: unknown): void {
  process.stdout.write(`${stringifyJson(value, 2)}\n`);
}

export function printFindings(findings: Pick<Findings, "inOrder">): void {
  for (const { file, line, severity, message } of findings.inOrder()) {
    const where = file ? `${locationOf(file, line)}: ` : "";
    print(process.stderr, [`${where}${severity}: ${message}`], () => SEVERITY_COLOURS[severity]);
  }
}

export function printErrors(errors: string[]): void {
  const lines = errors.map((error) => `error: ${error}`);
  print(process.stderr, lines, () => "red");
}

export function printAssumptions({ assumptions }: Findings): void {
  const lines = unique(assumptions).map((assumption) => `assumed: ${assumption}`);
  print(process.stderr, lines);
}

/** Kubernetes reads YAML 1.1, where more words need quotes. */
export function toYaml(value: unknown, options: { sortMapEntries?: boolean } = {}): string {
  return stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0, ...options });
}
