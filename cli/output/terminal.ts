import { styleText } from "node:util";
import { stringify } from "yaml";
import { unique } from "../../shared/util/collections.ts";
import type { Findings } from "../manifests/findings.ts";

const SEVERITY_COLOURS = { error: "red", warning: "yellow", note: "cyan" } as const;

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold";

/** Users' text cannot move the cursor, or start a line of its own. */
export function print(
  stream: NodeJS.WriteStream,
  lines: string[],
  colourOf?: (line: string) => Colour | undefined,
): void {
  const isColoured = stream.isTTY && !process.env.NO_COLOR;
  const shown = lines.map((line) => {
    const text = line.replace(
      /(?!\t)\p{Cc}/gu,
      (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`,
    );
    const colour = isColoured ? colourOf?.(line) : undefined;
    return `${colour ? styleText(colour, text, { validateStream: false }) : text}\n`;
  });
  stream.write(shown.join(""));
}

export function printFindings(findings: Findings): void {
  for (const { file, line, severity, message } of findings.inOrder()) {
    const place = file ? `${file}${line ? `:${line}` : ""}: ` : "";
    print(process.stderr, [`${place}${severity}: ${message}`], () => SEVERITY_COLOURS[severity]);
  }
}

export function printAssumptions({ assumptions }: Findings): void {
  print(
    process.stderr,
    unique(assumptions).map((assumption) => `assumed: ${assumption}`),
  );
}

/** Kubernetes reads YAML 1.1, where more words need quotes. */
export function toYaml(value: unknown, options: { sortMapEntries?: boolean } = {}): string {
  return stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0, ...options });
}
