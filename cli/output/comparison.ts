// What `sluice plan --against` prints: text for a terminal, or Markdown for a comment on a pull request.

import type { HttpRequest } from "../../shared/gateway-api/matches.ts";
import { groupBy, present, unique } from "../../shared/util/collections.ts";
import { type Finding, locationOf } from "../manifests/findings.ts";
import { WORKLOAD_KINDS } from "../preview/pods.ts";
import { type AnyDifference, type Comparison, differencesIn, verdictOf } from "../review/changes.ts";
import { type Described, describeDifference, type Quote, titleOf } from "./differences.ts";
import { escapeControls } from "./terminal.ts";
import { count, describeRequest, indented, section } from "./wording.ts";

/** GitHub refuses a comment of over 65,536 characters. */
const LONGEST_MARKDOWN = 60_000;
const LONGEST_SPAN = 1000;
const MOST_NAMED_TOGETHER = 20;

/** What happens to one rule or workload. `details` differ between subjects whose changes are alike. */
export type ChangeEntry = {
  title: string;
  changes: { word: string; text: string }[];
  details: string[];
  isLoss: boolean;
};

function wordOf({ change, isUncertain }: AnyDifference): string {
  return isUncertain ? "perhaps lost" : change;
}

/** Those with the same changes are together, and the losses come first. */
export function groupsOf({ rules, workloads, losses }: Comparison, quote: Quote): ChangeEntry[][] {
  const subjects = [
    ...rules.map(({ rule, takesFrom, reaches, listeners, paths, ...rest }) => {
      const remarks = [
        listeners && `on ${listeners.map(quote).join(", ")}`,
        takesFrom && `for the requests that it takes from ${quote(takesFrom)}`,
        reaches &&
          (reaches.backend === rule
            ? "for the requests that it newly serves"
            : `for new requests to ${quote(reaches.backend)}, which ${quote(reaches.protectedBy)} protected`),
      ];
      // Without a route there is no URL, but the rest of a request may still matter.
      const shown = (request: HttpRequest): string =>
        paths.length > 0 ? describeRequest(request) : describeRequest(request).replace("http://example.invalid", "");
      const lost = rest.differences.filter(({ change }) => change === "lost");
      const telling = lost.length > 0 ? lost : rest.differences;
      const examples = telling.map(({ example }) =>
        example ? `for example ${quote(shown(example))}` : "no example was found within the search's budget",
      );
      return { ...rest, name: rule, remarks, examples: unique(examples) };
    }),
    ...workloads.map(({ workload, ...rest }) => ({ ...rest, name: workload, remarks: [], examples: [] })),
  ].map(({ name, environment, fate, remarks, differences, examples }): ChangeEntry => {
    const marks = present(differences.map((one) => losses.get(one)));
    const ids = marks.flatMap(({ id, reason }) => (reason ? [] : quote(id)));
    const reasons = unique(present(marks.map(({ reason }) => reason)));
    return {
      title:
        (environment ? `In ${quote(environment)}: ` : "") +
        present([quote(name), fate && `which is ${fate}`, ...remarks]).join(", "),
      changes: differences.map((one) => ({ word: wordOf(one), text: describeChange(describeDifference(one), quote) })),
      details: present([
        ...examples,
        ...reasons.map((one) => `accepted: ${quote(one)}`),
        ids.length > 0 && `to accept: ${ids.join(", ")}`,
      ]),
      isLoss: ids.length > 0,
    };
  });
  const groups = [...groupBy(subjects, ({ changes }) => JSON.stringify(changes)).values()];
  const loses = (group: ChangeEntry[]): number => Number(group.some(({ isLoss }) => isLoss));
  return groups.sort((left, right) => loses(right) - loses(left));
}

function describeChange(described: Described, quote: Quote): string {
  const title = titleOf(described, quote);
  const states = unique(present([described.before, described.after])).map(quote);
  return states.length > 1 ? `${title}: from ${states.join(" to ")}` : [title, ...states].join(": ");
}

export function headline(comparison: Comparison): string {
  const { rules, workloads, unread, losses } = comparison;
  const verdict = `Verdict: ${verdictOf(comparison)}.`;
  const all = differencesIn(comparison).map((one) => (losses.get(one)?.reason ? "accepted" : wordOf(one)));
  if (all.length === 0)
    return `${unread.length > 0 ? "Some input was not compared" : "No limit, authentication or check changes"}. ${verdict}`;
  const counts = ["lost", "perhaps lost", "accepted", "changed", "gained"].flatMap((word) => {
    const { length } = all.filter((one) => one === word);
    return length > 0 || ["lost", "changed", "gained"].includes(word) ? `${length} ${word}` : [];
  });
  const ruleNames = unique(rules.map(({ rule }) => rule));
  const places = present([
    rules.length > 0 && count(ruleNames, "rule"),
    workloads.length > 0 &&
      count(
        workloads,
        workloads.every(({ workload }) => WORKLOAD_KINDS.includes(workload.split(" ")[0] ?? ""))
          ? "workload"
          : "object",
      ),
  ]);
  return `${counts.join(", ")}, on ${places.join(" and ")}. ${verdict}`;
}

function titleWithDetails({ title, details }: ChangeEntry): string {
  return details.length > 0 ? `${title} (${details.join("; ")})` : title;
}

export function changesAsText(comparison: Comparison): string[] {
  const groups = groupsOf(comparison, String).flatMap((group) => {
    const changes = group[0]?.changes.map(({ word, text }) => `${word} ${text}`) ?? [];
    const [only, second] = group;
    if (only && !second) return [only.title, ...indented([...changes, ...only.details]), ""];
    return [...group.map(titleWithDetails), ...indented(changes), ""];
  });
  const unread = comparison.unread.map(({ file, line, message }) => `${locationOf(file, line)}: ${message}`);
  return [...groups, ...(unread.length > 0 ? [...section("Not compared:", unread), ""] : []), headline(comparison)];
}

export function changesAsMarkdown(comparison: Comparison): string[] {
  const groups = groupsOf(comparison, codeSpan).flatMap((group) => {
    const hidden = group.length - MOST_NAMED_TOGETHER;
    const named = group.slice(0, MOST_NAMED_TOGETHER).map(titleWithDetails);
    const titles = present([...named, hidden > 0 && `and ${hidden} more`]);
    const items = (group[0]?.changes ?? []).map(
      ({ word, text }) => `- ${word.endsWith("lost") ? `**${word}**` : word} ${text}`,
    );
    // A backslash at the end of a line is a line break.
    return ["", ...titles.map((title, index) => (index < titles.length - 1 ? `${title}\\` : title)), "", ...items];
  });
  const listed = (title: string, findings: Finding[]): string[] =>
    findings.length > 0 ? ["", `#### ${title}`, "", ...findings.map(findingItem)] : [];
  const lines = [
    ...["### What this change does to traffic", "", headline(comparison)],
    ...listed("Not compared", comparison.unread),
    ...(comparison.unread.length > 0 && groups.length > 0 ? ["", "#### Changes"] : []),
    ...groups,
    ...listed("New findings", comparison.findings),
  ];
  let length = 0;
  const fitting = lines.filter((line) => {
    length += line.length + 1;
    return length < LONGEST_MARKDOWN;
  });
  const cut = lines.length - fitting.length;
  return cut > 0
    ? [...fitting, "", `${cut} more lines do not fit here. \`sluice plan --against\` prints them all as text.`]
    : lines;
}

function findingItem({ severity, file, line, message }: Finding): string {
  return `- **${severity}** ${file ? `in ${codeSpan(locationOf(file, line))}: ` : ""}${codeSpan(message)}`;
}

/** Markdown shows all of a code span as it is, links, HTML and mentions too. Its fence must be longer than any run of backticks inside. */
function codeSpan(whole: string): string {
  const text = escapeControls(whole.length > LONGEST_SPAN ? `${whole.slice(0, LONGEST_SPAN)}...` : whole);
  const fence = "`".repeat(Math.max(0, ...Array.from(text.matchAll(/`+/g), ([run]) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`;
}
