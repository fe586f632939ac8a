// Turns a predicate into formulas. A comparison of a request's field with constants is decided, and the rest is unknown.

import type { ASTNode } from "@marcbachmann/cel-js";
import { celEnvironment, celString, syntaxProblem, treeOf } from "../../../../shared/cel/syntax.ts";
import { childrenOf, dottedName, printNode, stringLiteral, variableBoundBy } from "../../../../shared/cel/tree.ts";
import { compileRegex } from "../../../../shared/regex/re2.ts";
import { present } from "../../../../shared/util/collections.ts";
import { fieldOf, fieldsIn } from "../../expressions/fields.ts";
import { withPlainWordEdges } from "../../expressions/regex.ts";
import { TIER_FILTER } from "../../policies/plan/tier-filters.ts";
import {
  all,
  any,
  FALSE,
  type Field,
  type Formula,
  isPresent,
  not,
  type Pattern,
  quoteRegex,
  TRUE,
  test,
} from "./formula.ts";

/** Where neither holds, the expression ends in an error. */
export type Truth = { holds: Formula; fails: Formula };

/** The same text can mean two things: to Authorino `auth` is all that it knows, and to the module only what is exported. */
export type Dialect = "module" | "authorino";

/** The caller's tier, as a limit reads it. */
export const TIER: Field = "?tier";

const FIELDS = new Map<string, Field>([
  ["request.method", "method"],
  ["request.scheme", "scheme"],
  ["request.host", "host"],
  ["request.url_path", "path"],
  ["request.path", "target"],
]);
/** These are null in the module if the request lacks them. */
const NULLABLE = new Map<string, Field>([
  ["request.query", "query"],
  ["request.useragent", "header user-agent"],
  ["request.referer", "header referer"],
]);
const PSEUDO_HEADERS = new Map<string, Field>([
  [":method", "method"],
  [":scheme", "scheme"],
  [":authority", "host"],
  [":path", "target"],
]);

const dialectWithOptionals = { parser: celEnvironment([], true), beyondTheGrammar: () => undefined };

export function treeWithOptionals(text: string): ASTNode | undefined {
  return syntaxProblem(text, dialectWithOptionals) ? undefined : dialectWithOptionals.parser.parse(text).ast;
}

/** Equal for two expressions that parse alike. */
export function canonicalCel(text: string): string {
  const tree = treeWithOptionals(text);
  return tree ? canonical(tree) : text;
}

function canonical(node: ASTNode): string {
  const field = fieldOf(node);
  if (field) return JSON.stringify(field);
  if (node.op === "value") return stringLiteral(node) ? JSON.stringify(node.args) : printNode(node, []);
  const names = [node.args].flat().filter((arg) => typeof arg === "string");
  return `${node.op}(${[...names, ...childrenOf(node).map(canonical)]})`;
}

export function unknown(name: string, cel?: string): Truth {
  return {
    holds: { ...test(`?${name}`, "exact", "true"), cel },
    fails: { ...test(`?${name}`, "exact", "false"), cel },
  };
}

export function certain(holds: Formula): Truth {
  return { holds, fails: not(holds) };
}

export function opposite({ holds, fails }: Truth): Truth {
  return { holds: fails, fails: holds };
}

export function allOf(parts: Truth[]): Truth {
  return { holds: all(parts.map(({ holds }) => holds)), fails: any(parts.map(({ fails }) => fails)) };
}

export function anyOf(parts: Truth[]): Truth {
  return opposite(allOf(parts.map(opposite)));
}

/** The pattern of the texts in which this one finds a match. Undefined if RE2 cannot read it. */
export function searchPattern(regex: string): Pattern | undefined {
  const plain = withPlainWordEdges(regex);
  const text = `.*(?:${plain}).*`;
  return compileRegex(plain).value && compileRegex(text).value && { type: "regex", text };
}

/** Undefined for a name that no header has, since Envoy puts them in lower case. */
export function headerField(name: string): Field | undefined {
  return (
    PSEUDO_HEADERS.get(name) ??
    (/^[a-z0-9!#$%&'*+.^_`|~-]+$/.test(name) && name !== "host" ? `header ${name}` : undefined)
  );
}

export function requestField([root, attribute, name, ...more]: string[]): Field | undefined {
  if (root !== "request" || more.length > 0) return undefined;
  if (name === undefined) return FIELDS.get(`${root}.${attribute}`);
  return attribute === "headers" ? headerField(name) : undefined;
}

export function truthOfCel(text: string, dialect: Dialect): Truth {
  const tree = treeWithOptionals(text);
  const printed = (node: ASTNode): string => printNode(node, childrenOf(node).map(printed));
  function truthOf(node: ASTNode): Truth {
    const operands = childrenOf(node);
    if (node.op === "value" && typeof node.args === "boolean") return certain(node.args ? TRUE : FALSE);
    if (node.op === "!_") return opposite(truthOf(node.args));
    if (node.op === "&&") return allOf(operands.map(truthOf));
    if (node.op === "||") return anyOf(operands.map(truthOf));
    // The condition is used twice, so one with a choice inside it would double the formula at each level.
    if (node.op === "?:" && !hasChoice(node.args[0])) {
      const condition = truthOf(node.args[0]);
      const then = truthOf(node.args[1]);
      const otherwise = truthOf(node.args[2]);
      const by = (key: keyof Truth): Formula =>
        any([all([condition.holds, then[key]]), all([condition.fails, otherwise[key]])]);
      return { holds: by("holds"), fails: by("fails") };
    }
    const isEquality = node.op === "==" || node.op === "!=";
    const readsOnlyAuth = fieldsIn(node).every(([root]) => !["request", "source", "destination"].includes(root ?? ""));
    const name = isEquality ? `==(${operands.map(canonical).sort()})` : canonical(node);
    const cel = readsOnlyAuth && treeOf(text) ? `${node.op === "!=" ? "!" : ""}(${printed(node)})` : undefined;
    const truth = decided(node, dialect) ?? unknown(`${dialect} ${name}`, cel);
    return node.op === "!=" ? opposite(truth) : truth;
  }
  return tree ? truthOf(tree) : unknown(`${dialect} ${text}`);
}

function hasChoice(node: ASTNode): boolean {
  return node.op === "?:" || childrenOf(node).some(hasChoice);
}

/** `isNullable`: where it is absent it is null, and no error. */
type Operand = { field: Field; isNullable?: boolean };

function operandOf(node: ASTNode | undefined, dialect: Dialect): Operand | undefined {
  const path = fieldOf(node) ?? [];
  const name = path.join(".");
  const nullable = dialect === "module" && NULLABLE.get(name);
  if (nullable) return { field: nullable, isNullable: true };
  const field = requestField(path);
  return field && { field };
}

/** For `!=`, this is the truth of `==`. */
function decided(node: ASTNode, dialect: Dialect): Truth | undefined {
  const [first, second, ...more] = childrenOf(node);
  if (!first) return undefined;
  if (node.op === "call" && node.args[0] === "has") return hasHeader(fieldOf(first) ?? []);
  if (!second) return undefined;
  if (node.op === "==" || node.op === "!=")
    return isAmong(first, [second], dialect) ?? isAmong(second, [first], dialect);
  if (node.op === "in" && second.op === "list") return isAmong(first, second.args, dialect);
  if (node.op === "in") return hasHeader(present([...(fieldOf(second) ?? []), stringLiteral(first)]));
  if (node.op !== "rcall") return undefined;
  if (node.args[0] === "exists" && dottedName(first) === "request.headers") return headerScan(node);
  const operand = operandOf(first, dialect);
  const text = stringLiteral(second);
  const pattern = text !== undefined && more.length === 0 && patternOf(node.args[0], text);
  if (!operand || !pattern) return undefined;
  const holds = test(operand.field, pattern.type, pattern.text);
  return { holds, fails: all([isPresent(operand.field), not(holds)]) };
}

function patternOf(method: string, text: string): Pattern | undefined {
  if (method === "startsWith") return { type: "prefix", text };
  if (method === "endsWith") return { type: "regex", text: `.*${quoteRegex(text)}` };
  if (method === "contains") return searchPattern(quoteRegex(text));
  return method === "matches" ? searchPattern(text) : undefined;
}

function hasHeader(path: string[]): Truth | undefined {
  if (path.length !== 3 || path.slice(0, 2).join() !== "request,headers") return undefined;
  const field = requestField(path);
  return certain(field ? isPresent(field) : FALSE);
}

function isAmong(subject: ASTNode, constants: ASTNode[], dialect: Dialect): Truth | undefined {
  const name = dialect === "module" && fieldOf(subject)?.join(".");
  if (name === "destination.port") {
    const ports = constants.flatMap(({ args }) => (typeof args === "bigint" ? test("port", "exact", `${args}`) : []));
    return ports.length === constants.length ? certain(any(ports)) : undefined;
  }
  const operand: Operand | undefined =
    name === `auth.${TIER_FILTER}.plan` ? { field: TIER } : operandOf(subject, dialect);
  if (!operand) return undefined;
  const { field, isNullable } = operand;
  const options = constants.map((constant) => {
    if (constant.op === "value" && constant.args === null) return isNullable ? not(isPresent(field)) : FALSE;
    const text = stringLiteral(constant);
    return text === undefined ? undefined : test(field, "exact", text);
  });
  if (options.includes(undefined)) return undefined;
  const holds = any(present(options));
  return isNullable ? certain(holds) : { holds, fails: all([isPresent(field), not(holds)]) };
}

/** Kuadrant tests a header by `request.headers.exists(h, h.lowerAscii() == NAME && request.headers[h] == VALUE)`. */
function headerScan(node: ASTNode): Truth | undefined {
  const [, , body] = childrenOf(node);
  const comparisons = body?.op === "&&" ? childrenOf(body) : [];
  const [name, value] = comparisons.map((one) => stringLiteral(childrenOf(one)[1]));
  const variable = variableBoundBy(node);
  const field = name && headerField(name);
  if (!body || !field || value === undefined) return undefined;
  const usual = `${variable}.lowerAscii() == ${celString(name)} && request.headers[${variable}] == ${celString(value)}`;
  return canonical(body) === canonicalCel(usual) ? certain(test(field, "exact", value)) : undefined;
}
