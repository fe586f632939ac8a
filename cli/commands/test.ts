import { traceRequest } from "../../functions/data-plane/inspect.ts";
import { Findings } from "../manifests/findings.ts";
import { describeTraces } from "../output/explain/request.ts";
import { print, printFindings } from "../output/terminal.ts";
import { reportAsJunit, reportAsText, type TestResult } from "../output/test-report.ts";
import { review } from "../preview/review.ts";
import { fromFiles, type SourceFlags } from "../preview/source.ts";
import { mismatchesOf } from "../requests/expectations.ts";
import { requestFrom } from "../requests/request.ts";
import { readTests } from "../requests/test-files.ts";

/** Exits with 0 if every test passes, 1 if one fails, and 2 if a file cannot be used. */
export async function test(paths: string[], flags: SourceFlags & { output: "text" | "junit" }): Promise<void> {
  if (paths.includes("-") && flags.filename?.includes("-")) throw new Error("only one of the tests and -f can be -");
  const inTests = new Findings();
  const tests = await readTests(paths, inTests);
  if (tests.length === 0 && !inTests.has("error")) throw new Error(`there are no tests in ${paths.join(", ")}`);
  const { preview } = await fromFiles(flags);
  const decisions = await preview.decisions();
  await review(preview, decisions);
  for (const { file, line, request } of tests) {
    const isKnown = !request.gateway || decisions.graph.gateways.some(({ name }) => name === request.gateway);
    if (!isKnown)
      inTests.add({
        severity: "error",
        file,
        line,
        message: `request.gateway: there is no Gateway ${request.gateway}`,
      });
  }

  const results = tests.map((test): TestResult => {
    const { gateway, ...fields } = test.request;
    const request = requestFrom(fields);
    const traces = traceRequest(decisions, request).filter(
      ({ plan }) => (gateway ?? plan.gateway.name) === plan.gateway.name,
    );
    const mismatches = mismatchesOf(test, traces, request.port);
    return { test, mismatches, why: mismatches.length > 0 ? describeTraces(traces, request, decisions) : [] };
  });
  printFindings(preview.findings);
  printFindings(inTests);
  if (flags.output === "junit") process.stdout.write(reportAsJunit(results));
  else print(process.stdout, reportAsText(results), (line) => (line.startsWith("FAIL ") ? "red" : undefined));
  const hasErrors = inTests.has("error") || preview.findings.has("error");
  process.exitCode = hasErrors ? 2 : Number(results.some(({ mismatches }) => mismatches.length > 0));
}
