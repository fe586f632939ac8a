import { compare } from "../../functions/data-plane/inspect.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { present, unique } from "../../shared/util/collections.ts";
import { fieldAt, sameJson } from "../../shared/util/json.ts";
import { reportWriter } from "../console/report.ts";
import type { Finding } from "../manifests/findings.ts";
import { changesAsMarkdown, changesAsText } from "../output/comparison.ts";
import { comparisonJson } from "../output/json.ts";
import { summaryOf } from "../output/summary.ts";
import { type Colour, print, printAssumptions, printFindings, printJson, toYaml } from "../output/terminal.ts";
import { authLosses } from "../output/traffic-changes.ts";
import { hasStandInStatus } from "../preview/controllers.ts";
import type { Preview } from "../preview/preview.ts";
import { review, reviewRemovals } from "../preview/review.ts";
import { fromFiles, type SourceFlags } from "../preview/source.ts";
import { losesAny } from "../review/changes.ts";
import { compareFiles } from "../review/comparison.ts";

const CHANGE_COLOURS = new Map<string | undefined, Colour>([
  ["lost", "red"],
  ["perhaps", "red"],
  ["changed", "yellow"],
  ["gained", "green"],
]);

type Flags = SourceFlags & {
  against?: string[];
  output: "text" | "yaml" | "json" | "markdown" | "html";
  strict?: boolean;
};

export async function plan(flags: Flags): Promise<void> {
  if (flags.against) return planAgainst(flags.against, flags);
  if (["markdown", "html"].includes(flags.output)) throw new Error(`-o ${flags.output} needs --against`);
  const { preview } = await fromFiles(flags);
  const { findings } = preview;
  const decisions = await preview.decisions();
  for (const { route, message } of authLosses(preview.before ? compare(preview.before, decisions) : [])) {
    if (route) findings.report(newProblem(route, "LosesAuthentication", message, { severity: "warning" }));
  }
  reviewRemovals(preview);
  await review(preview, decisions);

  if (flags.output !== "text") {
    const list = { apiVersion: "v1", kind: "List", items: (await writtenObjects(preview)).map(asPlanned) };
    if (flags.output === "json") printJson(list);
    else process.stdout.write(toYaml(list));
    printAssumptions(findings);
  } else {
    print(process.stdout, await summaryOf(preview, decisions), (line) => (/^\w+$/.test(line) ? "bold" : undefined));
  }
  printFindings(findings);
  process.exitCode = findings.has("error") || (flags.strict && findings.has("warning")) ? 1 : 0;
}

/** Only the findings that are new fail the command, so that an old mistake elsewhere blocks no pull request. */
async function planAgainst(
  against: string[],
  { filename = [], namespace = "default", kustomizeOptions, output, strict }: Flags,
): Promise<void> {
  if (output === "yaml") throw new Error("--against prints text, markdown, html or json");
  if (against.includes("-") && filename.includes("-")) throw new Error("only one of -f and --against can be -");
  const report = output === "html" ? reportWriter() : undefined;
  const comparison = await compareFiles(against, filename, { namespace, kustomizeOptions }, report?.observe);
  const { findings, knownFindings, notes, unread } = comparison;
  if (report) process.stdout.write(report.pageFor(comparison));
  else if (output === "json") printJson(comparisonJson(comparison));
  else if (output === "markdown") print(process.stdout, changesAsMarkdown(comparison));
  else print(process.stdout, changesAsText(comparison), (line) => CHANGE_COLOURS.get(line.trim().split(" ")[0]));
  const known: Finding = {
    severity: "note",
    message: `${knownFindings} more findings are in the old files too. Leave out --against to see them`,
  };
  printFindings({ inOrder: () => present([...findings, ...notes, knownFindings > 0 && known]) });
  const fails = strict
    ? findings.length > 0 || losesAny(comparison)
    : unread.length > 0 || findings.some(({ severity }) => severity === "error");
  process.exitCode = Number(fails);
}

/** With each pod that the webhook would change. */
async function writtenObjects(preview: Preview): Promise<KubeObject[]> {
  const written = present((await preview.changes()).map(({ after }) => after));
  const admitted = [...preview.pods].filter(
    ([workload, pod]) => !sameJson(pod.spec, fieldAt(workload, ["spec", "template", "spec"])),
  );
  const pods = await Promise.all(admitted.map(([, pod]) => preview.client.get(pod)));
  return unique([...written, ...present(pods)]);
}

/** Without what only a real cluster could fill in. */
function asPlanned({ apiVersion, kind, metadata, status, ...rest }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, finalizers, generation } = metadata;
  const ownerReferences = metadata.ownerReferences?.map(({ uid, ...owner }) => owner);
  const own = { name, namespace, generation, labels, annotations, finalizers, ownerReferences };
  return { apiVersion, kind, metadata: own, ...rest, status: hasStandInStatus({ kind }) ? undefined : status };
}
