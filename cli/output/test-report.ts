// What `sluice test` prints: text, or a JUnit report.
import { groupBy } from "../../shared/util/collections.ts";
import type { Mismatch } from "../requests/expectations.ts";
import type { RequestTest } from "../requests/test-files.ts";
import { indented, section } from "./wording.ts";
import { element, onLines } from "./xml.ts";

/** `why` explains the request of a test that failed. */
export type TestResult = { test: RequestTest; mismatches: Mismatch[]; why: string[] };

const failuresAmong = (results: TestResult[]): TestResult[] =>
  results.filter(({ mismatches }) => mismatches.length > 0);

function describeFailure({ mismatches, why }: TestResult): string[] {
  const lines = mismatches.flatMap(({ key, expected, got }) =>
    section(key, [`expected: ${expected}`, `got:      ${got}`]),
  );
  return [...lines, ...section("why", why)];
}

export function reportAsText(results: TestResult[]): string[] {
  const failed = failuresAmong(results);
  const details = failed.flatMap((result) => {
    const { file, line, name } = result.test;
    return [`FAIL ${file}:${line}: ${name}`, ...indented(describeFailure(result)), ""];
  });
  return [...details, `${results.length - failed.length} passed, ${failed.length} failed`];
}

export function reportAsJunit(results: TestResult[]): string {
  const totalsOf = (some: TestResult[]): Record<string, number> => ({
    tests: some.length,
    failures: failuresAmong(some).length,
    errors: 0,
  });
  const suites = Array.from(
    groupBy(results, ({ test }) => test.file),
    ([file, own]) => {
      const cases = own.map((result) => {
        const { test, mismatches } = result;
        const message = mismatches
          .map(({ key, expected, got }) => `${key}: expected ${expected}, got ${got}`)
          .join("; ");
        const failure = message ? [element("failure", { message }, describeFailure(result).join("\n"))] : [];
        return element("testcase", { name: test.name, classname: file, file, line: test.line ?? 0 }, ...failure);
      });
      return element("testsuite", { name: file, ...totalsOf(own) }, onLines(cases));
    },
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", { name: "sluice", ...totalsOf(results) }, onLines(suites)).markup}\n`;
}
