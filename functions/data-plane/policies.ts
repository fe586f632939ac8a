import * as z from "zod";
import {
  countsTokens,
  type PolicyBody,
  type PolicySpec,
  policySpec,
  type Rate,
  tokenPolicySpec,
} from "../../shared/api/kuadrant/rate-limit-policy.ts";
import { formatRef, type KubeObject, qualifiedName } from "../../shared/api/object.ts";
import { type Parsed, parseObject } from "../../shared/api/parse.ts";
import { LONGEST_EXPRESSION, syntaxProblem } from "../../shared/cel/syntax.ts";
import { memoised } from "../../shared/memo.ts";
import { formatField } from "../../shared/util/errors.ts";
import { sha256 } from "../../shared/util/hash.ts";
import { fieldAt, isRecord } from "../../shared/util/json.ts";
import { conditionFor, variableFor } from "./descriptors.ts";
import { predicateProblem } from "./expressions.ts";
import { type NodeId, nodeId } from "./graph.ts";

export interface Policy {
  object: KubeObject;
  targetRef: PolicySpec["targetRef"];
  target: NodeId;
  overrides: boolean;
  merges: boolean;
  limits: PolicyLimit[];
  /** Its top-level `when`. */
  guard?: Entry;
}

/** The unit of merging: a limit, or a guard. */
export interface Entry {
  source: KubeObject;
  when: string[];
  /** The first of its expressions that is not valid, with the policy and the field. */
  problem?: string;
}

export interface PolicyLimit extends Entry {
  name: string;
  identifier: string;
  counters: string[];
  rates: Rate[];
}

const policySchema = z.object({ spec: policySpec });
const tokenPolicySchema = z.object({ spec: tokenPolicySpec });

export const OWN_LOCATOR = /^(token)?ratelimitpolicy\.kuadrant\.io:/;

/** How an action names the policies that it came from. */
export function locatorOf(policy: KubeObject): string {
  return `${policy.kind.toLowerCase()}.kuadrant.io:${qualifiedName(policy.metadata)}`;
}

export const readPolicy = memoised((object: KubeObject): Parsed<Policy, string> => {
  const { value, problem } = parseObject(countsTokens(object) ? tokenPolicySchema : policySchema, object);
  if (!value) return { problem: problem.message };
  const { targetRef, defaults, overrides } = value.spec;
  const explicit = defaults ?? overrides;
  const body = explicit ?? value.spec;
  const field = explicit ? ["spec", defaults ? "defaults" : "overrides"] : ["spec"];

  // The schema would drop a limit of this name without a word.
  const written = fieldAt(object, [...field, "limits"]);
  if (isRecord(written) && Object.hasOwn(written, "__proto__")) {
    return {
      problem: `${formatRef(object)} is invalid: ${formatField([...field, "limits"])}: no limit can be named __proto__`,
    };
  }
  const limits = readLimits(object, body, field);
  // One such limit would make the whole limits file unloadable.
  const overlong = limits.find(({ identifier, counters }) =>
    [conditionFor(identifier), ...counters.map(variableFor)].some(({ length }) => length > LONGEST_EXPRESSION),
  );
  if (overlong) {
    const at = formatField([...field, "limits", overlong.name.slice(0, 100)]);
    const why = `its name or a counter, once quoted, is longer than the limit of ${LONGEST_EXPRESSION} characters`;
    return { problem: `${formatRef(object)} is invalid: ${at}: ${why}` };
  }
  const target = { kind: targetRef.kind, metadata: { namespace: object.metadata.namespace, name: targetRef.name } };
  return {
    value: {
      object,
      targetRef,
      target: nodeId(target, targetRef.sectionName),
      overrides: overrides !== undefined,
      merges: explicit?.strategy === "merge",
      limits,
      guard: body.when?.length ? readEntry(object, body, field) : undefined,
    },
  };
});

function readLimits(source: KubeObject, body: PolicyBody, bodyField: string[]): PolicyLimit[] {
  return Object.entries(body.limits ?? {}).map(([name, limit]) => {
    const field = [...bodyField, "limits", name];
    const entry = readEntry(source, limit, field);
    const counters = (limit.counters ?? []).map(({ expression }) => expression);
    const problem =
      entry.problem ??
      firstProblem(source, counters, syntaxProblem, (index) => [...field, "counters", index, "expression"]);
    return { ...entry, problem, name, identifier: identifierOf(source, name), counters, rates: limit.rates ?? [] };
  });
}

function readEntry(source: KubeObject, holder: Pick<PolicyBody, "when">, field: string[]): Entry {
  const when = (holder.when ?? []).map(({ predicate }) => predicate);
  return {
    source,
    when,
    problem: firstProblem(source, when, predicateProblem, (index) => [...field, "when", index, "predicate"]),
  };
}

function firstProblem(
  source: KubeObject,
  expressions: string[],
  check: (expression: string) => string | undefined,
  fieldOf: (index: number) => PropertyKey[],
): string | undefined {
  for (const [index, expression] of expressions.entries()) {
    const problem = check(expression);
    if (problem) return `${formatRef(source)} ${formatField(fieldOf(index))}: ${problem}`;
  }
  return undefined;
}

/** Limitador keys its counters by this, so it must equal Kuadrant's byte for byte. */
function identifierOf(source: KubeObject, limitName: string): string {
  const hash = sha256(`${qualifiedName(source.metadata)}/${limitName}`).slice(0, 8);
  return `${countsTokens(source) ? "token" : ""}limit.${limitName.replace(/[^\p{L}\p{Nd}_]/gu, "_")}__${hash}`;
}
