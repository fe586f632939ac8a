// Reads a RateLimitPolicy or a TokenRateLimitPolicy into entries: one for each limit, and one for the top-level `when`.

import type { ASTNode } from "@marcbachmann/cel-js";
import * as z from "zod";
import { bodyOf } from "../../../../shared/api/kuadrant/policy.ts";
import type { PolicyBody, PolicyLimit, Rate } from "../../../../shared/api/kuadrant/rate-limit-policy.ts";
import { countsTokens, policySpec, tokenPolicySpec } from "../../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import { invalid, type Parsed, parseObject } from "../../../../shared/api/parse.ts";
import type { Problem } from "../../../../shared/api/problem.ts";
import { LONGEST_EXPRESSION } from "../../../../shared/cel/syntax.ts";
import { targetNode } from "../../../../shared/gateway-api/attachment.ts";
import type { Entry, Policy } from "../../../../shared/gateway-api/merging.ts";
import { isShadow, MODE, MODES, modeOf } from "../../../../shared/kuadrant/mode.ts";
import { unique } from "../../../../shared/util/collections.ts";
import { type FieldPath, formatField } from "../../../../shared/util/format.ts";
import { recordAt } from "../../../../shared/util/json.ts";
import { didYouMean, nearest } from "../../../../shared/util/spelling.ts";
import { badExpression, checkExpression, type Role, readsAuth } from "../../expressions/check.ts";
import { conditionFor, variableFor } from "../../expressions/descriptors.ts";
import { moduleSyntaxProblem } from "../../expressions/for-module.ts";
import { presenceTests } from "../../expressions/presence.ts";
import { authFieldsOf } from "../../model/auth.ts";
import type { Limit } from "../../model/config.ts";
import { identifierOf } from "../../model/identity.ts";
import { WHEN } from "../entries.ts";

export interface GuardEntry extends Entry {
  when: string[];
  /** The predicates that keep a request which lacks what this entry reads from failing the other limits. */
  presence: string[];
  /** Set if it reads `auth`: why its predicates and its counters cannot be used without an AuthPolicy. */
  withoutAuth?: Partial<Record<Role, Problem>>;
  /** The parts of `auth` that a request must have. */
  authFields: string[][];
}

export interface LimitEntry extends GuardEntry {
  name: string;
  identifier: string;
  counters: string[];
  rates: Rate[];
}

const LIMIT_KEY_PREFIX = "limits/";

const NO_AUTH = "Unknown variable: auth, which only an AuthPolicy on the same rule sets";

const policySchema = z.object({ spec: policySpec });
const tokenPolicySchema = z.object({ spec: tokenPolicySpec });

export function limitsAmong(entries: Iterable<Entry>): LimitEntry[] {
  return [...entries].filter((entry): entry is LimitEntry => "identifier" in entry);
}

export function guardAmong(entries: Iterable<Entry>): GuardEntry | undefined {
  return [...entries].find((entry): entry is GuardEntry => entry.key === WHEN && "presence" in entry);
}

/** A limit as it counts on a route, with the top-level `when` that guards it. */
export function limitOf(entry: LimitEntry, guard: GuardEntry | undefined, namespace: string): Limit {
  const { source, name, identifier, counters, rates } = entry;
  const predicates = [...(guard?.when ?? []), ...entry.when];
  const presence = guard
    ? unique([...guard.presence, ...entry.presence]).filter((test) => !predicates.includes(test))
    : entry.presence;
  const unit = countsTokens(source) ? "tokens" : "requests";
  return {
    sources: [source],
    name,
    namespace,
    identifier,
    unit,
    isShadow: isShadow(source),
    predicates,
    presence,
    counters,
    rates,
  };
}

/** The limits among the entries of one policy, or of an effective policy. Only those on a route have a `namespace`. */
export function limitsOf([...entries]: Iterable<Entry>, namespace = ""): Limit[] {
  const guard = guardAmong(entries);
  return limitsAmong(entries).map((entry) => limitOf(entry, guard, namespace));
}

export type Expression = { field: FieldPath; text: string; role: Role };

/** Those of one limit, or the top-level predicates of a body. */
export function expressionsIn({ when = [], counters = [] }: PolicyLimit, field: FieldPath): Expression[] {
  const at = (text: string, ...path: FieldPath): Expression => ({
    text,
    field: [...field, ...path],
    role: path[0] === "when" ? "predicate" : "counter",
  });
  return [
    ...when.map(({ predicate }, index) => at(predicate, "when", index, "predicate")),
    ...counters.map(({ expression }, index) => at(expression, "counters", index, "expression")),
  ];
}

export function readLimitPolicy(object: KubeObject): Parsed<Policy> {
  const { value, problem } = parseObject(countsTokens(object) ? tokenPolicySchema : policySchema, object);
  if (!value) return { problem };
  const { targetRef, defaults, overrides } = value.spec;
  const { body, field } = bodyOf<PolicyBody>(value.spec);
  const refuse = (at: FieldPath, text: string): Problem => invalid(object, at, `${formatField(at)}: ${text}`);

  // The schema would drop a limit of this name without a word.
  if (Object.hasOwn(recordAt(object, [...field, "limits"]), "__proto__")) {
    return { problem: refuse([...field, "limits"], "no limit can be named __proto__") };
  }

  const badMode = modeProblem(object);
  if (badMode) return { problem: badMode };

  const limits = Object.entries(body.limits ?? {}).map(([name, limit]) => readLimit(object, name, limit, field));
  // One such limit would make the whole limits file unloadable.
  const overlong = limits.find(({ identifier, counters }) =>
    [conditionFor(identifier), ...counters.map(variableFor)].some(({ length }) => length > LONGEST_EXPRESSION),
  );
  if (overlong) {
    const text = `its name or a counter, once quoted, is longer than the limit of ${LONGEST_EXPRESSION} characters`;
    return { problem: refuse([...field, "limits", overlong.name.slice(0, 100)], text) };
  }
  return {
    value: {
      object,
      targetRef,
      target: targetNode(object, targetRef),
      overrides: overrides !== undefined,
      merges: (defaults ?? overrides)?.strategy === "merge",
      isShadow: isShadow(object),
      entries: body.when?.length ? [{ ...readEntry(object, WHEN, body, field), isShared: true }, ...limits] : limits,
    },
  };
}

/** A misspelt mode makes the policy invalid, so that it neither starts nor stops refusing requests by mistake. */
export function modeProblem(policy: KubeObject): Problem | undefined {
  const mode = modeOf(policy);
  if (mode === undefined || MODES.includes(mode)) return undefined;
  const field = ["metadata", "annotations", MODE];
  return invalid(
    policy,
    field,
    didYouMean(`${formatField(field)}: must be ${MODES.join(" or ")}`, nearest(mode, MODES)),
  );
}

function readEntry(source: KubeObject, key: string, holder: PolicyLimit, field: FieldPath): GuardEntry {
  const when = (holder.when ?? []).map(({ predicate }) => predicate);
  const entry: GuardEntry = { key, source, when, presence: [], authFields: [] };
  const trees: Record<Role, ASTNode[]> = { predicate: [], counter: [], label: [] };
  for (const expression of expressionsIn(holder, field)) {
    const { value, problem } = checkExpression(expression.text, expression.role);
    if (!value) return { ...entry, problem: badExpression(source, expression.field, problem) };
    trees[expression.role].push(value);
    if (!readsAuth(value)) continue;
    entry.withoutAuth = { [expression.role]: badExpression(source, expression.field, NO_AUTH), ...entry.withoutAuth };
  }
  const presence = presenceTests(trees.predicate, trees.counter);
  if (!presence || presence.some(moduleSyntaxProblem)) {
    const text = `testing that a request has all that it reads would take over ${LONGEST_EXPRESSION} characters, or be nested too deeply`;
    return { ...entry, problem: badExpression(source, field, text) };
  }
  const authFields = entry.withoutAuth ? authFieldsOf({ presence }) : [];
  return { ...entry, presence, authFields };
}

function readLimit(source: KubeObject, name: string, limit: PolicyLimit, bodyField: string[]): LimitEntry {
  return {
    ...readEntry(source, LIMIT_KEY_PREFIX + name, limit, [...bodyField, "limits", name]),
    name,
    identifier: identifierOf(source, name),
    counters: (limit.counters ?? []).map(({ expression }) => expression),
    rates: limit.rates ?? [],
  };
}
