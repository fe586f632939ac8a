import { authChanges } from "../../functions/data-plane/inspect.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { newProblem } from "../../shared/api/problem.ts";
import { present } from "../../shared/util/collections.ts";
import { fieldAt, sameJson, stringifyJson } from "../../shared/util/json.ts";
import { describeRemoval } from "../output/listeners.ts";
import { summaryOf } from "../output/summary.ts";
import { print, printAssumptions, printFindings, toYaml } from "../output/terminal.ts";
import { describeAuthChange } from "../output/traffic-changes.ts";
import { hasStandInStatus } from "../preview/controllers.ts";
import type { Preview } from "../preview/preview.ts";
import { review } from "../preview/review.ts";
import { fromFiles, type SourceFlags } from "../preview/source.ts";

export async function plan(flags: SourceFlags & { output?: "yaml" | "json"; strict?: boolean }): Promise<void> {
  const { preview } = await fromFiles(flags);
  const { findings } = preview;
  const decisions = await preview.decisions();
  await review(preview, decisions);
  for (const found of preview.before ? authChanges(preview.before, decisions) : []) {
    const problem = newProblem(found.path.route.object, "LosesAuthentication", describeAuthChange(found), {
      severity: "warning",
    });
    if (found.change === "lose") findings.report(problem);
  }
  for (const removal of preview.removals) {
    findings.at(findings.originOf(removal.object), "warning", describeRemoval(removal));
  }

  if (flags.output) {
    const list = { apiVersion: "v1", kind: "List", items: (await writtenObjects(preview)).map(asPlanned) };
    process.stdout.write(flags.output === "yaml" ? toYaml(list) : `${stringifyJson(list, 2)}\n`);
    printAssumptions(findings);
  } else {
    print(process.stdout, await summaryOf(preview, decisions), (line) => (/^\w+$/.test(line) ? "bold" : undefined));
  }
  printFindings(findings);
  process.exitCode = findings.has("error") || (flags.strict && findings.has("warning")) ? 1 : 0;
}

/** With each pod that the webhook would change. */
async function writtenObjects(preview: Preview): Promise<KubeObject[]> {
  const written = present((await preview.changes()).map(({ after }) => after));
  const admitted = [...preview.pods].filter(
    ([workload, pod]) => !sameJson(pod.spec, fieldAt(workload, ["spec", "template", "spec"])),
  );
  const pods = await Promise.all(admitted.map(([, pod]) => preview.client.get(pod)));
  return [...new Set([...written, ...present(pods)])];
}

/** Without what only a real cluster could fill in. */
function asPlanned({ apiVersion, kind, metadata, status, ...rest }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, finalizers, generation } = metadata;
  const ownerReferences = metadata.ownerReferences?.map(({ uid, ...owner }) => owner);
  const own = { name, namespace, generation, labels, annotations, finalizers, ownerReferences };
  return { apiVersion, kind, metadata: own, ...rest, status: hasStandInStatus({ kind }) ? undefined : status };
}
