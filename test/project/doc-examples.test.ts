// Runs the manual's examples that need no cluster. test/cluster/doc-examples.test.ts runs those that read one.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Preview } from "../../cli/preview/preview.ts";
import { review } from "../../cli/preview/review.ts";
import { hasRigs, helm } from "../rigs/rigs.ts";
import { blocksIn, commandsIn, linesOf, PAGES, read, runLine } from "../support/manual.ts";

function saved(text) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-manual-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "example.yaml"), text);
  return join(folder, "example.yaml");
}

const yamlIn = (page, pattern) =>
  blocksIn(page).filter(({ language, text }) => language === "yaml" && pattern.test(text));
const usesExamples = (line) => /^sluice (plan|test|explain|topology) .*-f examples/.test(line);

test.each(PAGES.filter((page) => page.startsWith("docs/")))("%s opens with what it is for, and an example", (page) => {
  expect(read(page).split(/^## /m)[0]).toMatch(/^# .+\n\n[A-Z`].*\n```/s);
});

test.each(PAGES.filter((page) => commandsIn(page).some(usesExamples)))(
  "the commands of %s work, and print what it shows",
  async (page) => {
    for (const block of blocksIn(page).filter(({ language }) => language === "sh")) {
      const lines = linesOf(block).filter(usesExamples);
      const results = await Promise.all(lines.map((line) => runLine(line)));
      expect(
        results.map(({ status }) => status),
        block.text,
      ).toEqual(lines.map((line) => Number(/# exits with (\d)/.exec(line)?.[1] ?? 0)));
      if (block.output && lines.length > 0) expect(results.at(-1).stdout).toContain(block.output);
    }
  },
);

test.each(PAGES.filter((page) => yamlIn(page, /^apiVersion:/m).length > 0))(
  "the manifests of %s are correct, beside the shop of examples/",
  async (page) => {
    const file = saved(
      yamlIn(page, /^apiVersion:/m)
        .map(({ text }) => text)
        .join("---\n"),
    );
    const preview = new Preview(undefined);
    await preview.load(["examples/rate-limits.yaml", file], { namespace: "shop" });
    await preview.run();
    await review(preview, await preview.decisions());
    const own = preview.findings
      .inOrder()
      .filter((finding) => finding.file === file && !finding.message.includes("replaces the one at"));
    expect(own).toEqual([]);
  },
);

test("its tests of requests pass on the example of a repository", async () => {
  const tests = PAGES.flatMap((page) => yamlIn(page, /^tests:/)).map(({ text }) => text);
  expect(await runLine(`sluice test ${saved(tests.join("---\n"))} -f examples/repository`)).toMatchObject({
    status: 0,
  });
});

test.skipIf(!hasRigs)("the chart renders with the values of each helm command", () => {
  const commands = PAGES.flatMap(commandsIn).filter(
    (line) => /^helm (install|upgrade|template) .*infra\/chart/.test(line) && !/reuse-values|\$/.test(line),
  );
  expect(commands.length).toBeGreaterThan(2);
  for (const line of commands) {
    const values = Array.from(line.matchAll(/--set[ =](\S+)/g), ([, value]) => `--set=${value.replace(/["']/g, "")}`);
    expect(helm("template", ["sluice", "infra/chart", ...values]), line).toContain("kind: Deployment");
  }
});
