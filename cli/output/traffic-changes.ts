// The part of `sluice diff` that says whose requests gain or lose a limit, or their authentication.

import { type Difference, type RuleChange, strictnessOf } from "../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { groupBy, unique } from "../../shared/util/collections.ts";
import { oneLine } from "../../shared/util/format.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { describeDifference } from "./differences.ts";
import { describeRequest, section } from "./wording.ts";

type Finding = { change: RuleChange; difference: Difference };

/** A changed count is in the diff of the objects, and a rule that is removed has no requests left. */
function findingsIn(changes: RuleChange[]): Finding[] {
  return changes
    .filter(({ fate }) => fate !== "removed")
    .flatMap((change) =>
      change.differences.flatMap((difference) => (difference.change === "changed" ? [] : { change, difference })),
    );
}

export function describeLimitChanges(changes: RuleChange[]): string[] {
  const byRule = groupBy(findingsIn(changes), ({ change }) => describeRule(change));
  const rules = [...byRule].flatMap(([rule, findings]) => {
    const all = findings.flatMap(({ change: { paths }, difference }) => {
      const limit = difference.subject === "limit" && (difference.before ?? difference.after);
      if (!limit) return [];
      const name =
        limit.namespace === paths[0]?.route.name ? limit.name : `${limit.name} of the route ${limit.namespace}`;
      return { name, verb: difference.change === "lost" ? "lose" : "gain", ...difference };
    });
    // One request is enough to show each gain and each loss.
    const distinct = [...groupBy(all, ({ verb, name }) => `${verb} ${name}`).values()].flatMap(
      (same) => same.find(({ example }) => example) ?? same[0] ?? [],
    );
    const byExample = groupBy(distinct, ({ verb, example }) =>
      example ? `${describeRequest(example)} ${verb}s` : `some requests may ${verb}`,
    );
    return section(
      rule,
      Array.from(
        byExample,
        ([start, same]) =>
          `${start} ${same
            .map(({ name }) => name)
            .sort()
            .join(", ")}`,
      ),
    );
  });
  return section("Requests that gain or lose a limit, by the rule that serves them:", rules);
}

/** Such as `HTTPRoute shop/toys#admin on Gateway infra/gw would gain authentication: GET http://toys.example/admin`. */
export function describeAuthGains(changes: RuleChange[]): string[] {
  const gains = findingsIn(changes).filter(
    ({ difference }) => difference.subject === "auth" && difference.change === "gained" && difference.example,
  );
  return firstOfEach(gains, () => "gain authentication").map(({ message }) => message);
}

export function authLosses(changes: RuleChange[]): { route: KubeObject | undefined; message: string }[] {
  const losses = findingsIn(changes).filter(
    ({ difference: { subject, change, before } }) =>
      change === "lost" &&
      (subject === "auth" || (subject === "authRule" && fieldAt(before, ["family"])?.toString() === "authorization")),
  );
  return firstOfEach(losses, describeLoss);
}

function describeLoss(difference: Difference): string {
  if (difference.subject !== "auth") {
    const { subject, name } = describeDifference(difference);
    return `lose the ${subject} ${name}${difference.after ? " for some requests" : ""}`;
  }
  const { before, after } = difference;
  if (strictnessOf(after) < strictnessOf(before)) return "lose its authentication";
  const unless = after?.when?.predicates.find((predicate) => !before?.when?.predicates.includes(predicate));
  return unless ? `lose its authentication unless ${oneLine(unless)}` : "accept other credentials than it does now";
}

function firstOfEach(findings: Finding[], describe: (difference: Difference) => string): ReturnType<typeof authLosses> {
  const byText = groupBy(findings, ({ change, difference }) => `${describeRule(change)} would ${describe(difference)}`);
  return Array.from(byText, ([text, same]) => {
    const example = same.find(({ difference }) => difference.example)?.difference.example;
    return {
      route: same[0]?.change.paths[0]?.route.object,
      message: example ? `${text}: ${describeRequest(example)}` : text,
    };
  });
}

function describeRule({ rule, paths }: RuleChange): string {
  return `${rule} on ${unique(paths.map(({ gateway }) => formatRef(gateway.object))).join(" and ")}`;
}
