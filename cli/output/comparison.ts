// What `sluice plan --against` prints: text for a terminal, or Markdown for a comment on a pull request.
import { groupBy, present } from "../../shared/util/collections.ts";
import type { Finding } from "../manifests/findings.ts";
import type { Comparison } from "../preview/comparison.ts";
import { type Described, describeDifference } from "./differences.ts";
import { escapeControls } from "./terminal.ts";
import { count, indented } from "./wording.ts";

/** GitHub refuses a comment of over 65,536 characters. */
const LONGEST_MARKDOWN = 60_000;
const LONGEST_SPAN = 1000;
const MOST_NAMED_TOGETHER = 20;

/** The rules or workloads to which the same things happen. */
type Group = { subjects: string[]; changes: (Described & { change: string })[] };

/** Wraps text that comes from the user's files. */
type Quote = (text: string) => string;

function groupsOf({ rules, workloads }: Comparison, quote: Quote): Group[] {
  const subjects = [
    ...rules.map(({ rule, takesFrom, listeners, ...rest }) => {
      const scope = listeners && `on ${listeners.map(quote).join(", ")}`;
      return {
        ...rest,
        name: rule,
        remarks: [scope, takesFrom && `for the requests that it takes from ${quote(takesFrom)}`],
      };
    }),
    ...workloads.map(({ workload, ...rest }) => ({ ...rest, name: workload, remarks: [] })),
  ].map(({ name, fate, remarks, differences }) => ({
    title: present([quote(name), fate && `which is ${fate}`, ...remarks]).join(", "),
    changes: differences.map((one) => ({ change: one.change, ...describeDifference(one) })),
  }));
  const groups = Array.from(groupBy(subjects, ({ changes }) => JSON.stringify(changes)).values(), (same) => ({
    subjects: same.map(({ title }) => title),
    changes: same[0]?.changes ?? [],
  }));
  const loses = ({ changes }: Group): number => Number(changes.some(({ change }) => change === "lost"));
  return groups.sort((left, right) => loses(right) - loses(left));
}

function describeChange({ subject, name, policy, before, after, remark }: Described, quote: Quote): string {
  const title = present([
    subject,
    name && quote(name),
    policy && `of ${quote(policy)}`,
    remark && `(${quote(remark)})`,
  ]).join(" ");
  const states = present([before, after]).map(quote);
  return states.length > 1 ? `${title}: from ${states.join(" to ")}` : [title, ...states].join(": ");
}

function headline({ rules, workloads }: Comparison): string {
  const all = [...rules, ...workloads].flatMap(({ differences }) => differences.map(({ change }) => change));
  if (all.length === 0) return "No limit, authentication or check changes.";
  const counts = ["lost", "changed", "gained"].map(
    (change) => `${all.filter((one) => one === change).length} ${change}`,
  );
  const ruleNames = [...new Set(rules.map(({ rule }) => rule))];
  const places = present([
    rules.length > 0 && count(ruleNames, "rule"),
    workloads.length > 0 && count(workloads, "workload"),
  ]);
  return `${counts.join(", ")}, on ${places.join(" and ")}.`;
}

export function changesAsText(comparison: Comparison): string[] {
  const groups = groupsOf(comparison, String).flatMap(({ subjects, changes }) => [
    ...subjects,
    ...indented(changes.map((one) => `${one.change} ${describeChange(one, String)}`)),
    "",
  ]);
  return [...groups, headline(comparison)];
}

export function changesAsMarkdown(comparison: Comparison): string[] {
  const groups = groupsOf(comparison, codeSpan).map(({ subjects, changes }) => {
    const hidden = subjects.length - MOST_NAMED_TOGETHER;
    const titles = present([...subjects.slice(0, MOST_NAMED_TOGETHER), hidden > 0 && `and ${hidden} more`]);
    const items = changes.map(
      (one) => `- ${one.change === "lost" ? "**lost**" : one.change} ${describeChange(one, codeSpan)}`,
    );
    // A backslash at the end of a line is a line break.
    return ["", ...titles.map((title, index) => (index < titles.length - 1 ? `${title}\\` : title)), "", ...items];
  });
  const findings =
    comparison.findings.length > 0 ? ["", "#### New findings", "", ...comparison.findings.map(findingItem)] : [];
  const lines = ["### What this change does to traffic", "", headline(comparison), ...groups.flat(), ...findings];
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
  return `- **${severity}** ${file ? `in ${codeSpan(present([file, line]).join(":"))}: ` : ""}${codeSpan(message)}`;
}

/** Markdown shows all of a code span as it is, links, HTML and mentions too. Its fence must be longer than any run of backticks inside. */
function codeSpan(whole: string): string {
  const text = escapeControls(whole.length > LONGEST_SPAN ? `${whole.slice(0, LONGEST_SPAN)}...` : whole);
  const fence = "`".repeat(Math.max(0, ...Array.from(text.matchAll(/`+/g), ([run]) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`;
}
