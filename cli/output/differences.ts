// How the commands put a difference in limits, auth or checks into words.

import type { Auth, Difference, Limit, RuleState } from "../../functions/data-plane/inspect.ts";
import { AUTHENTICATION, AUTHORIZATION, rulesIn } from "../../functions/data-plane/inspect.ts";
import type { CheckChange, DeclaredCheck } from "../../functions/gates/inspect.ts";
import { nameOf } from "../../shared/api/object.ts";
import { present } from "../../shared/util/collections.ts";
import { differingFields } from "../../shared/util/deltas.ts";
import { fieldAt, listAt, stringifyJson } from "../../shared/util/json.ts";
import { methodOf } from "./auth.ts";
import { limitParts, oneLine, section } from "./wording.ts";

/** Such as the subject `limit`, the name `free`, and `10 per 1m` before. Of a changed limit, only the parts that differ. */
export interface Described {
  subject: string;
  name?: string;
  policy?: string;
  before?: string;
  after?: string;
  remark?: string;
}

const FAMILY_NAMES: Record<string, string> = {
  patterns: "auth pattern",
  response: "auth response",
  "response.success.headers": "auth header",
  "response.success.dynamicMetadata": "auth filter",
};

export function describeDifference(difference: Difference | CheckChange): Described {
  switch (difference.subject) {
    case "limit":
      return describeLimits(difference.before, difference.after);
    case "auth": {
      const { before, after } = difference;
      return {
        subject: "authentication",
        before: before && summariseAuth(before),
        after: after && summariseAuth(after),
      };
    }
    case "authRule": {
      const { before, after } = difference;
      const { family = [], name } = after ?? before ?? {};
      const fields = before && after && differingFields(before.value, after.value).filter(Boolean).join(", ");
      return {
        subject: FAMILY_NAMES[family.join(".")] ?? `${family.join(".")} rule`,
        name,
        remark: fields ? `differs in ${fields}` : undefined,
      };
    }
    case "check":
      return describeChecks(difference.before, difference.after);
  }
}

function describeLimits(before: Limit | undefined, after: Limit | undefined): Described {
  const [was, is] = [before, after].map((limit) => limit && limitParts(limit));
  const { name, isShadow, sources } = after ?? before ?? {};
  const ownParts = (these: string[] = [], those: string[] = []): string[] =>
    these.filter((part) => !those.includes(part));
  // A part that only one side has would read as if it replaced the other side's.
  const isPaired = was?.length === is?.length && ownParts(was, is).length > 0;
  const unlike = (these: string[] | undefined, those: string[] | undefined): string | undefined =>
    these && (isPaired ? ownParts(these, those) : these).join(", ");
  const subject = isShadow ? "shadow limit" : "limit";
  return { subject, name, before: unlike(was, is), after: unlike(is, was), policy: sources && nameOf(sources[0]) };
}

/** Such as `key (apiKey) or guest (anonymous), only if request.method != 'OPTIONS'`. */
export function summariseAuth({ when, rules }: Auth): string {
  const ways = rulesIn(AUTHENTICATION, rules).map((rule) => {
    const conditions = listAt(rule.value, ["when"]).map(describeCondition).join(" and ");
    return `${rule.name} (${methodOf(rule)}${conditions && `, if ${conditions}`})`;
  });
  const authorization = rulesIn(AUTHORIZATION, rules).map((rule) => `${rule.name} (${methodOf(rule)})`);
  return present([
    rules ? ways.join(" or ") || "everybody is anonymous" : "every request is denied",
    authorization.length > 0 && `authorized by ${authorization.join(" and ")}`,
    when && `only if ${when.predicates.map(oneLine).join(" and ")}`,
  ]).join(", ");
}

function describeCondition(condition: unknown): string {
  const words = ["predicate", "patternRef", "selector", "operator", "value"].map((key) => fieldAt(condition, [key]));
  return oneLine(present(words).join(" ")) || stringifyJson(condition);
}

function describeChecks(before: DeclaredCheck | undefined, after: DeclaredCheck | undefined): Described {
  const { list = "", definition, holdsPods, isBlocking } = after ?? before ?? {};
  const subject = list
    .replace(/s$/, "")
    .replace(/(?<=pre|post)D/, "-d")
    .replace(/[A-Z]/, (letter) => ` ${letter.toLowerCase()}`);
  const change = (): string => {
    if (!before?.content || !after?.content)
      return after?.content ? "its definition now exists" : "its definition is missing";
    return `its definition differs in ${differingFields(before.content, after.content).join(", ")}`;
  };
  const advisory = holdsPods && !isBlocking ? "its failure holds no pod, since blockDeployment is false" : undefined;
  return { subject, name: definition, remark: before && after ? change() : advisory };
}

/** For `explain` and `status`: how what is stored for a rule differs from what its policies ask for. */
function describeDrift(difference: Difference): string {
  const { subject, name, policy, before, after, remark } = describeDifference(difference);
  const title = present([subject, name, policy && `of ${policy}`, remark && `(${remark})`]).join(" ");
  if (before && after) return `${title} is stored as ${before}, and wanted as ${after}`;
  const state = {
    gained: "is wanted, but not stored",
    lost: "is stored, but not wanted",
    changed: "is not stored as it is wanted",
  };
  return present([`${title} ${state[difference.change]}`, before ?? after]).join(": ");
}

/** `whyNotRunning` is the reason to give if the rule has none of its own. */
export function driftSection(
  { differences, causes, example }: Pick<RuleState, "differences" | "causes" | "example">,
  whyNotRunning = "Sluice has not written it yet",
): string[] {
  const reasons = (causes.length > 0 ? causes : [whyNotRunning]).map((cause) => `why: ${cause}`);
  const extent =
    example && `this holds for some of the rule's requests, such as ${example.method} ${example.host}${example.path}`;
  const lines = differences.length > 0 ? present([...differences.map(describeDrift), extent, ...reasons]) : [];
  return section("what is stored differs from what the policies ask for:", lines);
}
