// Reads a RateLimitPolicy or a TokenRateLimitPolicy into entries: one for each limit.

import type { ASTNode } from "@marcbachmann/cel-js";
import * as z from "zod";
import { bodyOf } from "../../../../shared/api/kuadrant/policy.ts";
import {
  countsTokens,
  type PolicyBody,
  type PolicyLimit,
  policySpec,
  type Rate,
  tokenPolicySpec,
} from "../../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import { invalid, type Parsed, parseObject } from "../../../../shared/api/parse.ts";
import type { Problem } from "../../../../shared/api/problem.ts";
import { LONGEST_EXPRESSION } from "../../../../shared/cel/syntax.ts";
import { targetNode } from "../../../../shared/gateway-api/attachment.ts";
import type { Entry, Policy } from "../../../../shared/gateway-api/merging.ts";
import { isShadow, MODE, MODES } from "../../../../shared/kuadrant/mode.ts";
import { SCOPE } from "../../../../shared/kuadrant/names.ts";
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
import { identifierOf, sharedNamespaceOf } from "../../model/identity.ts";

/** The expressions of a limit, or of a policy's top-level `when`. */
export interface Selection {
  when: string[];
  /** The predicates that keep a request which lacks what these read from failing the other limits. */
  presence: string[];
  /** Set if they read `auth`: why the predicates and the counters cannot be used without an AuthPolicy. */
  withoutAuth?: Partial<Record<Role, Problem>>;
  /** The parts of `auth` that a request must have. */
  authFields: string[][];
  problem?: Problem;
}

export interface LimitEntry extends Entry, Selection {
  name: string;
  identifier: string;
  counters: string[];
  rates: Rate[];
  /** Its own policy's top-level `when`, which no other policy's limits get. */
  guard: Selection | undefined;
  /** Set if it asks for tokens to be reserved. */
  reservationField: FieldPath | undefined;
}

/** A token policy's `dataExtraction`, which is merged as a limit is. */
interface UsageEntry extends Entry {
  pointers: string[];
}

/** No limit can have this name. */
const USAGE_KEY = "__proto__";

const NO_AUTH = "Unknown variable: auth, which only an AuthPolicy on the same rule sets";

const policySchema = z.object({ spec: policySpec });
const tokenPolicySchema = z.object({ spec: tokenPolicySpec });

export function limitsAmong(entries: Iterable<Entry>): LimitEntry[] {
  return [...entries].filter((entry): entry is LimitEntry => "identifier" in entry);
}

export function usagePointersAmong(entries: Iterable<Entry>): string[] | undefined {
  return [...entries].find((entry): entry is UsageEntry => entry.key === USAGE_KEY)?.pointers;
}

/** `route` is the `namespace/name` of the route that the limit is on, if it is on one. */
export function limitOf(entry: LimitEntry, route = "", usagePointers?: string[]): Limit {
  const { source, name, identifier, counters, rates, guard } = entry;
  const predicates = [...(guard?.when ?? []), ...entry.when];
  const presence = guard
    ? unique([...guard.presence, ...entry.presence]).filter((test) => !predicates.includes(test))
    : entry.presence;
  const unit = countsTokens(source) ? "tokens" : "requests";
  return {
    sources: [source],
    name,
    namespace: source.metadata.annotations?.[SCOPE] === "policy" ? sharedNamespaceOf(source) : route,
    identifier,
    unit,
    isShadow: isShadow(source),
    predicates,
    presence,
    counters,
    rates,
    ...(usagePointers && { usagePointers }),
  };
}

export function limitsOf(entries: Entry[]): Limit[] {
  return limitsAmong(entries).map((entry) => limitOf(entry, "", usagePointersAmong(entries)));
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

/** A `when` beside `defaults` or `overrides` guards their limits too. */
export function guardsIn(spec: PolicyBody & { defaults?: PolicyBody; overrides?: PolicyBody }): Expression[] {
  const { body, field } = bodyOf<PolicyBody>(spec);
  return [...(body === spec ? [] : expressionsIn(spec, ["spec"])), ...expressionsIn(body, field)];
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

  const badAnnotation = modeProblem(object) ?? scopeProblem(object);
  if (badAnnotation) return { problem: badAnnotation };

  const guards = guardsIn(value.spec);
  const guard = guards.length > 0 ? readSelection(object, guards, field) : undefined;
  const limits = Object.entries(body.limits ?? {}).map(([name, limit]) => ({
    ...readLimit(object, name, limit, field),
    guard,
  }));
  // One such limit would make the whole limits file unloadable.
  const overlong = limits.find(({ identifier, counters }) =>
    [conditionFor(identifier), ...counters.map(variableFor)].some(({ length }) => length > LONGEST_EXPRESSION),
  );
  if (overlong) {
    const text = `its name or a counter, once quoted, is longer than the limit of ${LONGEST_EXPRESSION} characters`;
    return { problem: refuse([...field, "limits", overlong.name.slice(0, 100)], text) };
  }
  const pointers = (body.dataExtraction ?? value.spec.dataExtraction)?.response?.totalTokens;
  const usage: UsageEntry[] = pointers ? [{ key: USAGE_KEY, source: object, pointers }] : [];
  return {
    value: {
      object,
      targetRef,
      target: targetNode(object, targetRef),
      overrides: overrides !== undefined,
      merges: (defaults ?? overrides)?.strategy === "merge",
      isShadow: isShadow(object),
      entries: [...limits, ...usage],
    },
  };
}

/** A misspelt mode makes the policy invalid, so that it neither starts nor stops refusing requests by mistake. */
export function modeProblem(policy: KubeObject): Problem | undefined {
  return choiceProblem(policy, MODE, MODES);
}

export function scopeProblem(policy: KubeObject): Problem | undefined {
  return choiceProblem(policy, SCOPE, ["route", "policy"]);
}

/** For an annotation that must be absent, or have one of these values. */
export function choiceProblem(policy: KubeObject, annotation: string, choices: string[]): Problem | undefined {
  const value = policy.metadata.annotations?.[annotation];
  if (value === undefined || choices.includes(value)) return undefined;
  const field = ["metadata", "annotations", annotation];
  const text = `${formatField(field)}: must be ${choices.join(" or ")}`;
  return invalid(policy, field, didYouMean(text, nearest(value, choices)));
}

/** An amount is a number, or CEL. */
function reserves({ reservation }: PolicyLimit): boolean {
  return !/^(0u?|uint\(0\))?$/.test(String(reservation?.amount ?? 0).trim());
}

function readSelection(source: KubeObject, expressions: Expression[], field: FieldPath): Selection {
  const when = expressions.flatMap(({ role, text }) => (role === "predicate" ? text : []));
  const entry: Selection = { when, presence: [], authFields: [] };
  const trees: Record<Role, ASTNode[]> = { predicate: [], counter: [], label: [] };
  for (const expression of expressions) {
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

function readLimit(
  source: KubeObject,
  name: string,
  limit: PolicyLimit,
  bodyField: string[],
): Omit<LimitEntry, "guard"> {
  const field = [...bodyField, "limits", name];
  return {
    ...readSelection(source, expressionsIn(limit, field), field),
    key: name,
    source,
    name,
    identifier: identifierOf(source, name),
    counters: (limit.counters ?? []).map(({ expression }) => expression),
    rates: limit.rates ?? [],
    reservationField: reserves(limit) ? [...field, "reservation"] : undefined,
  };
}
