import { formatRef, type Ref } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { compareText, present } from "../../shared/util/collections.ts";
import type { FieldPath } from "../../shared/util/format.ts";

/** Where something stands in the user's files. */
export interface Origin {
  file: string;
  /** The line of the field or, if the file leaves it out, of its nearest parent. Undefined in a built text. */
  lineOf(field: FieldPath): number | undefined;
}

/** A problem, or a note, as it is printed. */
export interface Finding {
  /** A note is neither good nor bad, and fails no run. */
  severity: Problem["severity"] | "note";
  message: string;
  file?: string;
  line?: number;
}

/** Such as `policies/shop.yaml:12`. */
export function locationOf(file: string | undefined, line: number | undefined): string {
  return present([file, line]).join(":");
}

/** All that a command has to say besides its answer. */
export class Findings {
  readonly assumptions: string[] = [];
  /** The objects that an API server would not take. */
  readonly refused: string[] = [];
  /** By printed reference, the documents of those objects, and of the objects in a version that Sluice does not serve. */
  readonly unreadable = new Map<string, { value: unknown; origin: Origin }>();
  readonly #findings = new Map<string, Finding>();
  readonly #origins = new Map<string, Origin>();

  add(finding: Finding): void {
    this.#findings.set(JSON.stringify(finding), finding);
  }

  at(origin: Origin | undefined, severity: Finding["severity"], message: string, field: FieldPath = []): void {
    this.add({ severity, message, file: origin?.file, line: origin?.lineOf(field) });
  }

  report({ object, field, severity, message }: Problem, origin = this.originOf(object)): void {
    this.at(origin, severity, `${formatRef(object)}: ${message}`, field);
  }

  dropIf(isDropped: (finding: Finding) => boolean): void {
    for (const [key, finding] of this.#findings) if (isDropped(finding)) this.#findings.delete(key);
  }

  setOrigin(ref: Ref, origin: Origin): void {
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
