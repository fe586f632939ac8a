import { Findings } from "../manifests/findings.ts";
import { print, printFindings } from "../output/terminal.ts";
import { reportAsJunit, reportAsText } from "../output/test-report.ts";
import { review } from "../preview/review.ts";
import { fromFilesOrCluster, type SourceFlags } from "../preview/source.ts";
import { runTest } from "../requests/run.ts";
import { readTests } from "../requests/test-files.ts";

/** Exits with 0 if every test passes, 1 if one fails, and 2 if a file cannot be used. */
export async function test(paths: string[], flags: SourceFlags & { output: "text" | "junit" }): Promise<void> {
  if (paths.includes("-") && flags.filename?.includes("-")) throw new Error("only one of the tests and -f can be -");
  const inTests = new Findings();
  const tests = await readTests(paths, inTests);
  if (tests.length === 0 && !inTests.has("error")) throw new Error(`there are no tests in ${paths.join(", ")}`);
  const { preview } = await fromFilesOrCluster(flags);
  const decisions = await preview.decisions();
  if (flags.filename) await review(preview, decisions);
  for (const { file, line, request, requests } of tests) {
    const { gateway } = request ?? requests ?? {};
    const message = `${request ? "request" : "requests"}.gateway: there is no Gateway ${gateway}`;
    if (gateway && !decisions.graph.gateways.some(({ name }) => name === gateway))
      inTests.add({ severity: "error", file, line, message });
  }

  const results = tests.map((test) => runTest(test, decisions));
  printFindings(preview.findings);
  printFindings(inTests);
  if (flags.output === "junit") process.stdout.write(reportAsJunit(results));
  else print(process.stdout, reportAsText(results), (line) => (line.startsWith("FAIL ") ? "red" : undefined));
  const hasErrors = inTests.has("error") || preview.findings.has("error");
  process.exitCode = hasErrors ? 2 : Number(results.some(({ mismatches }) => mismatches.length > 0));
}
