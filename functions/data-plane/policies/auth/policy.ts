// Reads an AuthPolicy into entries: one for each rule, named pattern and denial, and one for the top-level `when`.

import * as z from "zod";
import { type AuthBody, authPolicySpec, DENIALS, NAMED_RULES } from "../../../../shared/api/kuadrant/auth-policy.ts";
import { authRules, pattern, patternItem } from "../../../../shared/api/kuadrant/auth-rules.ts";
import { bodyOf } from "../../../../shared/api/kuadrant/policy.ts";
import { storedForm } from "../../../../shared/api/kuadrant/stored-form.ts";
import { formatRef, type KubeObject } from "../../../../shared/api/object.ts";
import { invalid, type Parsed, parseObject } from "../../../../shared/api/parse.ts";
import { fieldProblem, type Problem } from "../../../../shared/api/problem.ts";
import { namedTargetRef, targetNode } from "../../../../shared/gateway-api/attachment.ts";
import type { Entry, Policy } from "../../../../shared/gateway-api/merging.ts";
import { compileRegex } from "../../../../shared/regex/re2.ts";
import { type FieldPath, formatField } from "../../../../shared/util/format.ts";
import { fieldAt, type JsonRecord, listAt, recordAt, sameJson, withField } from "../../../../shared/util/json.ts";
import { didYouMean, nearest } from "../../../../shared/util/spelling.ts";
import { mayFailInAuthorino } from "../../expressions/authorino.ts";
import { badExpression, checkExpression } from "../../expressions/check.ts";
import { AUTHENTICATION, AUTHORIZATION, familyAt, isAnonymous, keyOf, PATTERNS, rulesIn } from "../../model/auth.ts";
import type { AuthRule } from "../../model/config.ts";
import { loginBehind } from "../../model/identity.ts";
import { type SecretRef, secretsIn } from "./secrets.ts";

export interface RuleEntry extends Entry, AuthRule {
  /** Its field in the policy. */
  field: string[];
  patternRefs: PatternRef[];
  secrets: SecretRef[];
  /** Set for an authorization rule whose own `when` may fail to evaluate. */
  hasFallibleWhen: boolean;
}

export interface WhenEntry extends Entry {
  predicates: string[];
  field: string[];
}

/** Stands for all that a policy which cannot be read may hold. */
interface UnreadableEntry extends Entry {
  cause: Problem;
}

type PatternRef = { name: string; field: FieldPath };

const WHEN = "when";

/** Deeper objects could overflow the stack of whatever compares or writes them. */
const DEEPEST_NESTING = 100;

const policySchema = z.object({ spec: authPolicySpec });
const patternList = z.array(pattern);

class Unreadable extends Error {
  constructor(
    readonly field: FieldPath,
    text: string,
  ) {
    super(`${formatField(field)}: ${text}`);
  }
}

export function rulesAmong(entries: Iterable<Entry>): RuleEntry[] {
  return [...entries].filter((entry): entry is RuleEntry => "family" in entry);
}

export function whenAmong(entries: Iterable<Entry>): WhenEntry | undefined {
  return [...entries].find((entry): entry is WhenEntry => entry.key === WHEN);
}

export function unreadableAmong(entries: Iterable<Entry>): Problem | undefined {
  return [...entries].find((entry): entry is UnreadableEntry => "cause" in entry)?.cause;
}

/** Authorino reads a patternRef that names no pattern as true, so the rule would allow everybody. */
export function missingPattern(rules: RuleEntry[]): Problem | undefined {
  const patterns = rulesIn(PATTERNS, rules).map(({ name }) => name);
  const known = new Set(patterns);
  for (const { source, patternRefs } of rules) {
    const missing = patternRefs.find(({ name }) => !known.has(name));
    if (!missing) continue;
    const text = didYouMean(`no pattern is named ${JSON.stringify(missing.name)}`, nearest(missing.name, patterns));
    const problem = fieldProblem(source, missing.field, "UnknownPattern", text);
    return { ...problem, message: `${formatRef(source)} ${problem.message}` };
  }
  return undefined;
}

export function readAuthPolicy(object: KubeObject): Parsed<Policy> {
  try {
    checkStructure(object.spec, ["spec"]);
    const { value, problem } = parseObject(policySchema, object);
    if (!value) return unreadablePolicy(object, problem);
    const { targetRef, defaults, overrides } = value.spec;
    const { body, field } = bodyOf<AuthBody>(value.spec);
    const entries = [...whenEntries(object, body, field), ...ruleEntries(object, body, field)];
    const mode = { overrides: overrides !== undefined, merges: (defaults ?? overrides)?.strategy === "merge" };
    // A login's callback must not need the token that its own gateway's policy asks for.
    const group = loginBehind(object);
    return { value: { object, targetRef, target: targetNode(object, targetRef), ...mode, group, entries } };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return unreadablePolicy(object, invalid(object, error.field, error.message));
  }
}

/** It keeps its place in the merge. Counting it as absent would open the routes that it was meant to protect. */
export function unreadablePolicy(object: KubeObject, problem: Problem): Parsed<Policy> {
  const targetRef = namedTargetRef(object);
  if (!targetRef) return { problem };
  const { defaults, overrides } = recordAt(object, ["spec"]);
  const merges = (fieldAt(overrides ?? defaults, ["strategy"]) ?? "atomic") !== "atomic";
  const entry: UnreadableEntry = { key: formatRef(object), source: object, cause: problem };
  const target = targetNode(object, targetRef);
  return { value: { object, targetRef, target, overrides: Boolean(overrides), merges, entries: [entry], problem } };
}

function checkStructure(value: unknown, field: FieldPath): void {
  if (typeof value !== "object" || value === null) return;
  if (field.length > DEEPEST_NESTING) {
    throw new Unreadable(field.slice(0, 6), `nested deeper than the limit of ${DEEPEST_NESTING} levels`);
  }
  // The schema would drop a rule of this name without a word.
  if (Object.hasOwn(value, "__proto__")) throw new Unreadable(field, "nothing can be named __proto__");
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    if (typeof child === "object") checkStructure(child, [...field, key]);
  }
}

function whenEntries(source: KubeObject, { when = [] }: AuthBody, field: string[]): WhenEntry[] {
  const predicates = when.map(({ predicate }) => predicate);
  const [problem] = predicates.flatMap((text, index) => {
    const reason = checkExpression(text, "predicate").problem;
    return reason ? badExpression(source, [...field, "when", index, "predicate"], reason) : [];
  });
  const lifts = ["credentials", "authorization"];
  return predicates.length > 0 ? [{ key: WHEN, source, predicates, field: [...field, "when"], problem, lifts }] : [];
}

function ruleEntries(source: KubeObject, body: AuthBody, bodyField: string[]): RuleEntry[] {
  const entryAt = (path: string[], family: string[], name: string, written: unknown): RuleEntry => {
    const field = [...bodyField, ...path, name];
    const patternRefs: PatternRef[] = [];
    const value = Array.isArray(written) ? written : withCheckedItems(recordAt(written, []), field, patternRefs);
    const rule = { source, family, name, value };
    const hasFallibleWhen = sameJson(family, AUTHORIZATION) && listAt(value, ["when"]).some(mayFail);
    return {
      ...rule,
      ...demandOf(rule),
      key: keyOf(rule),
      field,
      patternRefs,
      secrets: secretsIn(value),
      hasFallibleWhen,
    };
  };
  const rules = storedForm(authRules, body.rules);
  const named = NAMED_RULES.flatMap((path) =>
    Object.entries(recordAt(rules, path)).map(([name, rule]) =>
      entryAt(["rules", ...path], familyAt(path), name, rule),
    ),
  );
  const denials = DENIALS.flatMap(([family = "", name = ""]) => {
    const denial = fieldAt(rules, [family, name]);
    return denial ? entryAt(["rules", family], [family], name, denial) : [];
  });
  const patterns = Object.entries(body.patterns ?? {}).map(([name, { allOf }]) => {
    // Authorino would put it in the place of every condition that has no patternRef.
    if (name === "") throw new Unreadable([...bodyField, ...PATTERNS], "a pattern needs a name");
    for (const [index, item] of allOf.entries()) checkRegex(item, [...bodyField, ...PATTERNS, name, "allOf", index]);
    return entryAt(PATTERNS, PATTERNS, name, storedForm(patternList, allOf));
  });
  return [...named, ...denials, ...patterns];
}

function demandOf(rule: AuthRule): Pick<Entry, "demands" | "lifts"> {
  if (sameJson(rule.family, AUTHORIZATION)) return { demands: "authorization" };
  if (!sameJson(rule.family, AUTHENTICATION)) return {};
  return isAnonymous(rule) ? { lifts: ["credentials"] } : { demands: "credentials" };
}

/** Whether the policy needs no credentials, and has no authorization rule either. */
export function mayAdmitAnyone({ entries }: Policy): boolean {
  const has = (demand: string): boolean => entries.some(({ demands }) => demands === demand);
  const asksCredentials = has("credentials") && !rulesAmong(entries).some(isAnonymous);
  return !unreadableAmong(entries) && !asksCredentials && !has("authorization");
}

function mayFail(condition: unknown): boolean {
  const predicate = fieldAt(condition, ["predicate"]);
  const nested = [...listAt(condition, ["all"]), ...listAt(condition, ["any"])];
  return (typeof predicate === "string" && mayFailInAuthorino(predicate)) || nested.some(mayFail);
}

/** Authorino compiles it only for a request, and then skips the rule whose `when` has it. */
function checkRegex({ operator, value = "" }: z.infer<typeof pattern>, field: FieldPath): void {
  const problem = operator === "matches" && compileRegex(value).problem;
  if (problem) throw new Unreadable([...field, "value"], problem);
}

export const CONDITION_LISTS = [["when"], ["patternMatching", "patterns"]];

function withCheckedItems(rule: JsonRecord, field: FieldPath, found: PatternRef[]): JsonRecord {
  const lists = CONDITION_LISTS.filter((path) => fieldAt(rule, path));
  const checked = (path: string[]): unknown[] => checkedItems(listAt(rule, path), [...field, ...path], found);
  return lists.reduce((result, path) => withField(result, path, checked(path)), rule);
}

/** No CRD looks into `all` and `any`. This does, and adds each patternRef to `found`. */
function checkedItems(items: unknown[], listField: FieldPath, found: PatternRef[]): unknown[] {
  return items.map((written, index) => {
    const field = [...listField, index];
    const { data: item, error } = patternItem.safeParse(written);
    if (!item) throw new Unreadable([...field, ...(error.issues[0]?.path ?? [])], error.issues[0]?.message ?? "");
    const { patternRef, predicate, operator, all = [], any = [] } = item;
    // Authorino reads a condition that says nothing as true.
    if (!patternRef && !predicate && !operator && all.length + any.length === 0) {
      throw new Unreadable(field, "needs a patternRef, a predicate, an operator, or items under all or any");
    }
    checkRegex(item, field);
    if (patternRef) found.push({ name: patternRef, field: [...field, "patternRef"] });
    const nested = {
      all: checkedItems(all, [...field, "all"], found),
      any: checkedItems(any, [...field, "any"], found),
    };
    return storedForm(patternItem, { ...item, ...nested });
  });
}
