// What `sluice plan --against -o html` writes: the console for both sides of a change, as one file.

import type { Decisions } from "../../functions/data-plane/inspect.ts";
import { groupBy, indexBy, present, unique } from "../../shared/util/collections.ts";
import { type ChangeEntry, groupsOf, headline } from "../output/comparison.ts";
import { type Comparison, type Verdict, verdictOf } from "../review/changes.ts";
import type { Observer } from "../review/comparison.ts";
import { type AttentionGroup, findingGroups, type Overview, overviewOf } from "./overview.ts";
import { pageOf } from "./page.ts";
import { type TraceView, traceViews } from "./request.ts";
import { type TypedRequest, typed } from "./traffic.ts";

const MOST_EXAMPLES = 100;

export interface Report {
  verdict: Verdict;
  headline: string;
  changes: ChangeEntry[][];
  findings: AttentionGroup[];
  /** Only those that the change touches. */
  environments: EnvironmentReport[];
}

export interface EnvironmentReport {
  name?: string;
  before: Overview;
  after: Overview;
  changedRules: string[];
  /** A file cannot answer a typed request, so it has the answers for those that show the changes. */
  examples: { request: TypedRequest; before: TraceView[]; after: TraceView[] }[];
}

/** Give `observe` to the comparison, and then its result to `pageFor`. */
export function reportWriter(): { observe: Observer; pageFor(comparison: Comparison): string } {
  const sides: { name?: string; overview: Overview; decisions: Decisions }[] = [];
  return {
    async observe(name, preview, decisions) {
      sides.push({ name, decisions, overview: await overviewOf(name ?? "", preview, Promise.resolve(decisions)) });
    },
    pageFor(comparison) {
      const byEnvironment = groupBy(comparison.rules, ({ environment }) => environment);
      const environments = sides.flatMap((before, index): EnvironmentReport | [] => {
        const after = sides[index + 1];
        if (index % 2 === 1 || !after) return [];
        const rules = byEnvironment.get(after.name) ?? [];
        const requests = present(
          rules.flatMap(({ paths, differences }) =>
            paths.length > 0 ? differences.map(({ example }) => example) : [],
          ),
        );
        const distinct = [...indexBy(requests, (one) => JSON.stringify(typed(one))).values()];
        return {
          name: after.name,
          before: before.overview,
          after: after.overview,
          changedRules: unique(rules.flatMap(({ rule, takesFrom }) => present([rule, takesFrom]))),
          examples: distinct.slice(0, MOST_EXAMPLES).flatMap((one) =>
            present([typed(one)]).map((request) => ({
              request,
              before: traceViews(before.decisions, one),
              after: traceViews(after.decisions, one),
            })),
          ),
        };
      });
      const unread = findingGroups(comparison.unread).map((group) => ({ ...group, title: "Not compared" }));
      const report: Report = {
        verdict: verdictOf(comparison),
        headline: headline(comparison),
        changes: groupsOf(comparison, String),
        findings: [...unread, ...findingGroups([...comparison.findings, ...comparison.notes])],
        environments,
      };
      return pageOf(report);
    },
  };
}
