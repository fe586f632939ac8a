// The module joins all the limits of a rule into one expression. So a request that lacks a header which one limit reads
// would escape them all. CEL cannot catch an error, but `false && error` is false. Each limit therefore gets tests
// in front of it that are false exactly where its own expressions would fail.
import type { ASTNode } from "@marcbachmann/cel-js";
import { celString, LONGEST_EXPRESSION } from "../../../shared/cel/syntax.ts";
import { asOperand, childrenOf, dottedName, printNode, stringLiteral, typeOf } from "../../../shared/cel/tree.ts";
import { sumOf, unique } from "../../../shared/util/collections.ts";
import { GRPC, HEADERS, MACROS, NULLABLE } from "./attributes.ts";

/** The texts that the module's conversions take. Longer numbers could overflow. */
const NUMERALS: Record<string, string> = {
  int: "^[+-]?[0-9]{1,18}$",
  uint: "^[+]?[0-9]{1,19}$",
  double: "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$",
};

/** How the text of a choice starts. Nothing else has a space after its bracket. */
const CHOICE = "( ";

/** Each list is of tests that must all hold. A list as a whole never fails. */
interface Analysis {
  text: string;
  /** It can be evaluated. */
  evaluates: string[];
  /** It can be evaluated, and gives true. */
  holds: string[];
  /** It can be evaluated, and gives false. */
  fails: string[];
}

class TooIntricate extends Error {}

/** The tests for one limit, without those that its predicates make already. Undefined if they would be too long. */
export function presenceTests(predicates: ASTNode[], counters: ASTNode[]): string[] | undefined {
  try {
    const conjuncts = predicates.flatMap(conjunctsOf).map((node) => ({ node, ...analyse(node, [], true) }));
    const tests = [
      // `a || b` can hold though one side fails, so it is not enough to ask whether all of it can be evaluated.
      ...conjuncts.flatMap(({ node, evaluates, holds }) =>
        evaluates.length > 0 && isLogical(node) ? holds : evaluates,
      ),
      ...counters.flatMap((node) => analyse(node, [], true).evaluates),
    ];
    const written = new Set(conjuncts.map(({ text }) => text));
    return unique(tests).filter((test) => !written.has(test));
  } catch (error) {
    if (error instanceof TooIntricate) return undefined;
    throw error;
  }
}

function conjunctsOf(node: ASTNode): ASTNode[] {
  return node.op === "&&" ? node.args.flatMap(conjunctsOf) : [node];
}

function isLogical(node: ASTNode): boolean {
  return node.op === "!_" ? isLogical(node.args) : ["&&", "||", "?:"].includes(node.op);
}

/** Alternatives that are themselves a choice are merged, since the module's parser recurses for each bracket. */
function either(...alternatives: string[][]): string[] {
  const texts = alternatives.map(([first = "", ...more]) =>
    more.length === 0 && first.startsWith(CHOICE)
      ? first.slice(CHOICE.length, -1)
      : unique([first, ...more]).join(" && "),
  );
  return [`${CHOICE}${texts.join(" || ")})`];
}

/** `headerNames` are the variables that range over the request's headers. `needsValue` is false where null is harmless. */
function analyse(node: ASTNode, headerNames: string[], needsValue: boolean): Analysis {
  const macro = node.op === "rcall" && MACROS.includes(node.args[0]) ? node.args : undefined;
  const variable = macro?.[2].map(dottedName)[0];
  const inner = headerNames.filter((name) => name !== variable);
  if (macro && variable && dottedName(macro[1]) === HEADERS) inner.push(variable);
  const parts = childrenOf(node).map((child, index) =>
    analyse(child, index === 0 ? headerNames : inner, operandNeedsValue(node, index, needsValue)),
  );
  const text = printNode(
    node,
    parts.map((part) => part.text),
  );
  const own = { ...logicOf(node, parts), text };
  const evaluates = own.evaluates ?? [
    ...neededBy(node, parts, headerNames),
    ...(needsValue && isNullable(node) ? [`${text} != null`] : []),
  ];
  const test = node.op === "?:" || node.op === "||" ? `(${text})` : text;
  const { holds = [...evaluates, test], fails = [...evaluates, `!${asOperand(node, text)}`] } = own;
  if (sumOf([...holds, ...fails], ({ length }) => length) > 8 * LONGEST_EXPRESSION) throw new TooIntricate();
  return { text, evaluates: unique(evaluates), holds, fails };
}

/** For the operators that can give a result though an operand fails. */
function logicOf({ op }: ASTNode, parts: Analysis[]): Partial<Analysis> {
  const [first, second, third] = parts;
  if (!first || parts.every(({ evaluates }) => evaluates.length === 0)) return {};
  if (op === "!_") return { evaluates: first.evaluates, holds: first.fails, fails: first.holds };
  if (second && third && op === "?:") {
    const by = (key: "evaluates" | "holds" | "fails"): string[] =>
      either([...first.holds, ...second[key]], [...first.fails, ...third[key]]);
    return { evaluates: by("evaluates"), holds: by("holds"), fails: by("fails") };
  }
  if (!second || (op !== "&&" && op !== "||")) return {};
  const holds = op === "&&" ? [...first.holds, ...second.holds] : either(first.holds, second.holds);
  const fails = op === "&&" ? either(first.fails, second.fails) : [...first.fails, ...second.fails];
  return { evaluates: either(holds, fails), holds, fails };
}

function operandNeedsValue(node: ASTNode, index: number, needsValue: boolean): boolean {
  if (node.op === "?:") return index === 0 || needsValue;
  if (node.op === "call") return node.args[0] !== "has";
  // The module fetches `metadata.a.b` in one piece.
  if (node.op === ".") return !dottedName(node);
  return !["==", "!=", "list", "map"].includes(node.op) && !(node.op === "in" && index === 0);
}

function isNullable(node: ASTNode): boolean {
  const name = dottedName(node) ?? "";
  return NULLABLE.includes(name) || name.startsWith("metadata.");
}

/** What a node needs, given that it evaluates all its operands. */
function neededBy(node: ASTNode, parts: Analysis[], headerNames: string[]): string[] {
  const inherited = parts.flatMap(({ evaluates }) => evaluates);
  const [first, second] = childrenOf(node).map((child, index) => asOperand(child, parts[index]?.text ?? ""));
  if (node.op === ".") {
    const parent = dottedName(node.args[0]);
    if (parent === HEADERS) return [`${celString(node.args[1])} in ${HEADERS}`];
    return parent === GRPC ? [`has(${GRPC})`] : inherited;
  }
  if (node.op === "[]") {
    const [container, key] = node.args;
    if (dottedName(container) === HEADERS && headerNames.includes(dottedName(key) ?? "")) return [];
    const literal = stringLiteral(key);
    if (typeOf(container).startsWith("list")) return [...inherited, `size(${first}) > ${second}`];
    const isMap = container.op === "map" || dottedName(container) === HEADERS;
    return isMap ? [...inherited, `${literal === undefined ? second : celString(literal)} in ${first}`] : inherited;
  }
  if (node.op === "call") {
    const [name, [argument]] = node.args;
    // Unless an expression names the headers as a whole, the module makes has() of one of them always true.
    const holder = name === "has" && argument?.op === "." ? dottedName(argument.args[0]) : undefined;
    if (holder === HEADERS) return [`${HEADERS} != null`];
    const numeral = typeOf(argument) === "string" && new Map(Object.entries(NUMERALS)).get(name);
    return numeral ? [...inherited, `${first}.matches('${numeral}')`] : inherited;
  }
  if (node.op !== "rcall") return inherited;
  if (MACROS.includes(node.args[0])) {
    const inside = unique(parts.slice(2).flatMap(({ evaluates }) => evaluates));
    return [
      ...(parts[0]?.evaluates ?? []),
      ...(inside.length > 0 ? [`${first}.all(${second}, ${inside.join(" && ")})`] : []),
    ];
  }
  // Unlike size(), substring() counts characters and not bytes.
  if (node.args[0] === "charAt") return [...inherited, `${first}.substring(0, ${second}) != ${first}`];
  const isOpenEnded = node.args[0] === "substring" && parts.length === 2;
  return isOpenEnded
    ? [...inherited, `(${second} == 0 || ${first}.substring(0, ${second} - 1) != ${first})`]
    : inherited;
}
