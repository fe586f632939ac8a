// What going from one set of files to another means. The new files are applied to a cluster in memory that has settled on
// the old ones, so last good limits and the ages of policies count as they would on a real one.
import { basename } from "node:path";
import { compare, type RuleChange } from "../../functions/data-plane/inspect.ts";
import { type CheckChange, checkChanges, checksOf, type DeclaredCheck } from "../../functions/gates/inspect.ts";
import { GATED } from "../../shared/api/keptn/keys.ts";
import { formatRef } from "../../shared/api/object.ts";
import { groupBy, unique } from "../../shared/util/collections.ts";
import type { Finding } from "../manifests/findings.ts";
import { Preview } from "./preview.ts";
import { review, reviewRemovals } from "./review.ts";

export interface WorkloadChange {
  workload: string;
  fate?: "added" | "removed";
  differences: CheckChange[];
}

export interface Comparison {
  rules: RuleChange[];
  workloads: WorkloadChange[];
  /** The errors and warnings that the old files do not have. */
  findings: Finding[];
  /** How many more both have. */
  knownFindings: number;
}

export async function compareFiles(oldPaths: string[], newPaths: string[], namespace: string): Promise<Comparison> {
  const preview = new Preview(undefined);
  const settleOn = async (paths: string[]) => {
    preview.startOver();
    await preview.load(paths, namespace, { mayBeEmpty: true });
    await preview.run();
    const decisions = await preview.decisions();
    await review(preview, decisions);
    reviewRemovals(preview);
    const findings = preview.findings.inOrder().filter(({ severity }) => severity !== "note");
    return { decisions, findings, checks: await checksByWorkload(preview), isEmpty: preview.objects.length === 0 };
  };
  const before = await settleOn(oldPaths);
  const after = await settleOn(newPaths);
  if (before.isEmpty && after.isEmpty && after.findings.length === 0) {
    throw new Error(`there is nothing that Sluice reads in ${[...newPaths, ...oldPaths].join(" or ")}`);
  }

  const workloads = unique([...before.checks.keys(), ...after.checks.keys()])
    .sort()
    .map((workload): WorkloadChange => {
      const was = before.checks.get(workload);
      const is = after.checks.get(workload);
      return { workload, fate: was && is ? undefined : is ? "added" : "removed", differences: checkChanges(was, is) };
    });
  const findings = newFindings(before.findings, after.findings);
  return {
    rules: compare(before.decisions, after.decisions),
    workloads: workloads.filter(({ differences }) => differences.length > 0),
    findings,
    knownFindings: after.findings.length - findings.length,
  };
}

/** Each old finding excuses one new finding of the same text: if possible one in a file of the same name. */
function newFindings(before: Finding[], after: Finding[]): Finding[] {
  // A message can name another place in the files, which has moved to another folder.
  const textOf = ({ severity, message }: Finding): string => `${severity} ${message.replace(/ at \S+:\d+$/, "")}`;
  const placeOf = (finding: Finding): string => `${basename(finding.file ?? "")} ${textOf(finding)}`;
  const inPlace = groupBy(before, placeOf);
  const others = after.filter((finding) => !inPlace.get(placeOf(finding))?.pop());
  const elsewhere = groupBy([...inPlace.values()].flat(), textOf);
  return others.filter((finding) => !elsewhere.get(textOf(finding))?.pop());
}

async function checksByWorkload(preview: Preview): Promise<Map<string, DeclaredCheck[]>> {
  const checks = new Map<string, DeclaredCheck[]>();
  for (const [workload, pod] of preview.pods) {
    const declared = pod.metadata.annotations?.[GATED] ? await checksOf(preview, pod) : undefined;
    checks.set(formatRef(workload), declared?.checks ?? []);
  }
  return checks;
}

/** A shadow limit protects nothing, so losing one does not count. */
export function losesAny({ rules, workloads }: Comparison): boolean {
  return [...rules, ...workloads].some(({ differences }) =>
    differences.some((one) => one.change === "lost" && !(one.subject === "limit" && one.before?.isShadow)),
  );
}
