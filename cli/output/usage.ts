import { groupBy, present } from "../../shared/util/collections.ts";
import { oneLine } from "../../shared/util/format.ts";
import type { Usage } from "../on-call/usage.ts";
import { describeAge, moreInJson, section } from "./wording.ts";

const MOST_FOR_ONE_LIMIT = 10;

export function describeUsage(usage: Usage[]): string[] {
  const byLimit = groupBy(usage, ({ policy, limit, route, max, unit, window, mode }) =>
    present([
      `${policy}, limit ${limit} on ${route}: ${max} ${unit} per ${window}`,
      mode === "shadow" && "in shadow mode",
    ]).join(", "),
  );
  return [...byLimit].flatMap(([title, counters]) => {
    const lines = counters.slice(0, MOST_FOR_ONE_LIMIT).map(describeCounter);
    return section(title, [...lines, ...moreInJson(counters.length - MOST_FOR_ONE_LIMIT)]);
  });
}

function describeCounter({ values, used, max, unit, state, resetsInSeconds, pod }: Usage): string {
  const who = Object.entries(values).map(([expression, value]) => `${oneLine(expression)} = ${value}`);
  const outcomes = {
    near: undefined,
    refused: "refused from now on",
    wouldBeRefused: used > max ? `${used - max} ${unit} would have been refused` : "would be refused from now on",
  };
  const facts = present([
    `${used} of ${max}`,
    outcomes[state],
    `resets in ${describeAge(resetsInSeconds * 1000)}`,
    pod && `on pod ${pod}`,
  ]);
  return `${who.join(", ") || "everybody"}: ${facts.join(", ")}`;
}
