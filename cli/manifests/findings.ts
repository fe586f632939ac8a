import { formatRef, type Ref } from "../../shared/api/object.ts";
import { compareText } from "../../shared/util/collections.ts";

/** Where something stands in the user's files. */
export interface Origin {
  file: string;
  /** Of the nearest field on that path that is written. */
  lineOf(path: PropertyKey[]): number;
}

export interface Finding {
  /** A note is neither good nor bad, and fails no run. */
  severity: "error" | "warning" | "note";
  message: string;
  file?: string;
  line?: number;
}

const STEP = /\.([\w-]+)|\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]/g;
const FIELD = new RegExp(`\\b(spec|metadata|apiVersion)\\b((?:${STEP.source})*)`);

/** Messages name their field, so that is where the line comes from. */
function fieldIn(message: string): PropertyKey[] {
  const [, root, steps = ""] = FIELD.exec(message) ?? [];
  const path = [...steps.matchAll(STEP)].map(
    ([, key, index, quoted]) => key ?? (quoted ? JSON.parse(quoted) : Number(index)),
  );
  return root ? [root, ...path] : [];
}

/** All that a command has to say besides its answer. */
export class Findings {
  readonly assumptions: string[] = [];
  /** The objects that an API server would not take. */
  readonly refused: string[] = [];
  readonly #findings = new Map<string, Finding>();
  readonly #origins = new Map<string, Origin>();

  add(finding: Finding): void {
    this.#findings.set(JSON.stringify(finding), finding);
  }

  at(origin: Origin | undefined, severity: Finding["severity"], message: string, path = fieldIn(message)): void {
    this.add({ severity, message, file: origin?.file, line: origin?.lineOf(path) });
  }

  about(ref: Ref, severity: Finding["severity"], text: string, path = fieldIn(text)): void {
    const subject = formatRef(ref);
    this.at(this.originOf(ref), severity, text.startsWith(`${subject} `) ? text : `${subject}: ${text}`, path);
  }

  place(ref: Ref, origin: Origin): void {
    this.#origins.set(formatRef(ref), origin);
  }

  originOf(ref: Ref): Origin | undefined {
    return this.#origins.get(formatRef(ref));
  }

  assume(assumption: string): void {
    this.assumptions.push(assumption);
  }

  has(severity: Finding["severity"]): boolean {
    return [...this.#findings.values()].some((finding) => finding.severity === severity);
  }

  inOrder(): Finding[] {
    return [...this.#findings.values()].sort(
      (left, right) => compareText(left.file ?? "", right.file ?? "") || (left.line ?? 0) - (right.line ?? 0),
    );
  }
}
