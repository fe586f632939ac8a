// How the commands put a difference in limits, auth or checks into words.

import {
  AUTHENTICATION,
  AUTHORIZATION,
  type Auth,
  type AuthRule,
  type Difference,
  isUnnamed,
  isWhenCheck,
  type Limit,
  type RuleState,
  refusesAll,
  rulesIn,
} from "../../functions/data-plane/inspect.ts";
import type { DeclaredCheck } from "../../functions/gates/inspect.ts";
import { nameOf } from "../../shared/api/object.ts";
import { present, unique } from "../../shared/util/collections.ts";
import { leavesOf } from "../../shared/util/deltas.ts";
import { oneLine } from "../../shared/util/format.ts";
import { fieldAt, isRecord, listAt, sameJson, stringifyJson } from "../../shared/util/json.ts";
import type { AnyDifference } from "../review/changes.ts";
import { describeWhen, methodOf } from "./auth.ts";
import { limitParts, section } from "./wording.ts";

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

export function describeDifference(difference: AnyDifference): Described {
  switch (difference.subject) {
    case "limit":
      return describeLimits(difference.before, difference.after);
    case "auth": {
      const { before, after } = difference;
      return {
        subject: "authentication",
        policy:
          unique(
            present([before, after]).flatMap(({ sources }) => sources.filter((one) => !isUnnamed(one)).map(nameOf)),
          ).join(" and ") || undefined,
        before: before && summariseAuth(before),
        after: after && summariseAuth(after),
      };
    }
    case "authRule": {
      const { before, after } = difference;
      const { family = [], name, source } = after ?? before ?? {};
      const subject = FAMILY_NAMES[family.join(".")] ?? `${family.join(".")} rule`;
      const own = (rule: AuthRule | undefined): unknown =>
        rule &&
        (isRecord(rule.value)
          ? { ...rule.value, metrics: undefined, priority: rule.value.priority || undefined }
          : rule.value);
      const values = describeValues(own(before), own(after));
      const isUnexplained = before && after && !values.before;
      const remark = isUnexplained ? "a pattern that it names has changed" : fateOf(difference);
      return { subject, name, policy: source && nameOf(source), ...values, remark };
    }
    case "tier": {
      const { before, after } = difference;
      const { tier: name, source } = after ?? before ?? {};
      return {
        subject: "tier",
        name,
        policy: source && nameOf(source),
        before: before && oneLine(before.predicate),
        after: after && oneLine(after.predicate),
        remark: fateOf(difference),
      };
    }
    case "field":
      return { subject: difference.name, ...describeValues(difference.before, difference.after) };
    case "check":
      return describeChecks(difference.before, difference.after);
  }
}

/** Wraps text that comes from the user's files. */
export type Quote = (text: string) => string;

export function titleOf({ subject, name, policy, remark }: Described, quote: Quote): string {
  return present([subject, name && quote(name), policy && `of ${quote(policy)}`, remark && `(${quote(remark)})`]).join(
    " ",
  );
}

/** "Changed" alone would not say which side is shown. */
function fateOf({ change, before, after }: AnyDifference): string | undefined {
  if (change !== "changed" || (before && after)) return undefined;
  return after ? "it is new" : "it is gone";
}

/** Around where they part, in case a long text differs only near its end. */
const CONTEXT = 200;

/** Such as `opa.rego: allow = true`. With two sides, only the fields that differ. */
function describeValues(before: unknown, after: unknown): Pick<Described, "before" | "after"> {
  const was = leavesOf(before);
  const is = leavesOf(after);
  const unlike = (these: Map<string, string>, those: Map<string, string>): string => {
    const own = [...these].filter(([field, text]) => those.get(field) !== text);
    const parts = own.map(([field, text]) => {
      const other = those.get(field) ?? "";
      const start = `${text}\0`.split("").findIndex((one, index) => one !== other[index]) - CONTEXT;
      return `${field && `${field}: `}${start > 0 ? `...${text.slice(start)}` : text}`;
    });
    return parts.join(", ") || "unset";
  };
  if (before !== undefined && sameJson([...was], [...is])) return {};
  return {
    before: before === undefined ? undefined : unlike(was, is),
    after: after === undefined ? undefined : unlike(is, was),
  };
}

function describeLimits(before: Limit | undefined, after: Limit | undefined): Described {
  const was = before && limitParts(before);
  const is = after && limitParts(after);
  const { name, isShadow, sources } = after ?? before ?? {};
  const ownParts = (these: string[] = [], those: string[] = []): string[] =>
    these.filter((part) => !those.includes(part));
  // A part that only one side has would read as if it replaced the other side's.
  const isPaired = was?.length === is?.length && ownParts(was, is).length > 0;
  const unlike = (these: string[] | undefined, those: string[] | undefined): string | undefined =>
    these && (isPaired ? ownParts(these, those) : these).join(", ");
  const subject = isShadow ? "shadow limit" : "limit";
  const remark = before && after && before.name !== after.name ? `in place of ${before.name}` : undefined;
  const isSpeltAlike = sameJson(was, is);
  return {
    subject,
    name,
    policy: sources && nameOf(sources[0]),
    before: unlike(was, is),
    after: isSpeltAlike ? undefined : unlike(is, was),
    remark,
  };
}

/** Such as `key (apiKey) or guest (anonymous), only if request.method != 'OPTIONS'`. */
export function summariseAuth({ when, rules }: Auth): string {
  const ways = rulesIn(AUTHENTICATION, rules).map((rule) => {
    const conditions = listAt(rule.value, ["when"]).map(describeCondition).join(" and ");
    return `${rule.name} (${methodOf(rule)}${conditions && `, if ${conditions}`})`;
  });
  const authorization = rulesIn(AUTHORIZATION, rules)
    .filter((rule) => !isWhenCheck(rule))
    .map((rule) => `${rule.name} (${methodOf(rule)})`);
  const denial = rulesIn(AUTHORIZATION, rules).find((rule) => refusesAll(rule, rules ?? []));
  const isClosed = !rules || denial;
  return present([
    isClosed
      ? `every request is denied${denial ? ` by ${denial.name}` : ""}`
      : ways.join(" or ") || "everybody is anonymous",
    !isClosed && authorization.length > 0 && `authorized by ${authorization.join(" and ")}`,
    when && describeWhen(when),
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
  if (before?.content && after?.content)
    return { subject, name: definition, ...describeValues(before.content, after.content) };
  const change = after?.content ? "its definition now exists" : "its definition is missing";
  const advisory = holdsPods && !isBlocking ? "its failure holds no pod, since blockDeployment is false" : undefined;
  return { subject, name: definition, remark: before && after ? change : advisory };
}

/** How what is stored for a rule differs from what its policies ask for. */
function describeDrift(difference: Difference): string {
  const described = describeDifference(difference);
  const { before, after } = described;
  const title = titleOf(described, String);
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
