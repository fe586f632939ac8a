// The losses and findings that a repository has accepted.

import { contentOf, isLoss } from "../../functions/data-plane/inspect.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { isRecord, stringifyJson } from "../../shared/util/json.ts";
import { type Config, isAccepted } from "../manifests/config.ts";
import type { Finding } from "../manifests/findings.ts";
import type { Acceptances, AnyDifference, Changes, Comparison } from "./changes.ts";

export function applyAcceptances(changes: Changes, config: Config): Comparison {
  const losses: Acceptances["losses"] = new Map();
  const note = (difference: AnyDifference, content: unknown): void => {
    const id = `loss-${sha256(stringifyJson(content)).slice(0, 12)}`;
    losses.set(difference, { id, reason: config.accept.find(({ loss }) => loss === id)?.reason });
  };
  for (const { environment, rule, paths, otherPaths, differences } of changes.rules) {
    // With the rules' matches and hostnames in the id, it does not cover a later change that opens more.
    const extents = [...paths, ...otherPaths].map(({ id, hostnames, route, ruleIndex }) => [
      id,
      hostnames,
      route.spec.rules[ruleIndex],
    ]);
    for (const one of differences.filter(isLoss))
      note(one, [environment, rule, extents, contentOf(one), differences.map(contentOf)]);
  }
  const contentIn = (side: unknown): unknown =>
    isRecord(side) && "holdsPods" in side ? [side.list, side.definition, side.content] : side;
  for (const { environment, workload, differences } of changes.workloads) {
    const contents = differences.map((one) => ["name" in one && one.name, contentIn(one.before), contentIn(one.after)]);
    for (const [index, one] of differences.entries())
      if (one.change === "lost") note(one, [environment, workload, index, contents]);
  }

  const ids = new Set(Array.from(losses.values(), ({ id }) => id));
  const notes = config.accept.flatMap(({ loss }): Finding | [] =>
    loss && !ids.has(loss)
      ? { severity: "note", file: config.file, message: `${loss} is not part of this change, so its entry can go` }
      : [],
  );
  const isOpen = (finding: Finding): boolean => !isAccepted(finding, config);
  return {
    ...changes,
    losses,
    notes,
    findings: changes.findings.filter(isOpen),
    unread: changes.unread.filter(isOpen),
  };
}
