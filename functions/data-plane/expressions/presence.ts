// The module joins all the limits of a rule into one expression. So a request that lacks a header which one limit reads
// would escape them all. CEL cannot catch an error, but `false && error` is false. Each limit therefore gets tests
// in front of it that are false exactly where its own expressions would fail.
import type { ASTNode } from "@marcbachmann/cel-js";
import { celString, LONGEST_EXPRESSION } from "../../../shared/cel/syntax.ts";
import {
  asOperand,
  childrenOf,
  dottedName,
  printNode,
  stringLiteral,
  typeOf,
  variableBoundBy,
} from "../../../shared/cel/tree.ts";
import { present, sumOf, unique } from "../../../shared/util/collections.ts";
import { GRPC, HEADERS, NULLABLE, REQUEST_BODY } from "./attributes.ts";

/** The texts that the module's conversions take. Longer numbers could overflow. */
const NUMERALS = new Map([
  ["int", "^[+-]?[0-9]{1,18}$"],
  ["uint", "^[+]?[0-9]{1,19}$"],
  ["double", "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$"],
]);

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
    const conjuncts = predicates
      .flatMap((node) => chainOf(node, "&&"))
      .map((node) => ({ node, ...analyse(node, [], true) }));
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

/** The operands of `a && b && c`, or of such a chain of `||`. Taking them together keeps the work linear. */
function chainOf(node: ASTNode, op: "&&" | "||", found: ASTNode[] = []): ASTNode[] {
  if (node.op !== op) found.push(node);
  else for (const child of childrenOf(node)) chainOf(child, op, found);
  return found;
}

function isLogical(node: ASTNode): boolean {
  return node.op === "!_" ? isLogical(node.args) : ["&&", "||", "?:"].includes(node.op);
}

function either(alternatives: string[][]): string[] {
  return [`(${alternatives.map((tests) => unique(tests).join(" && ")).join(" || ")})`];
}

/** `headerNames` are the variables that range over the request's headers. `needsValue` is false where null is harmless. */
function analyse(node: ASTNode, headerNames: string[], needsValue: boolean): Analysis {
  const inner = headerNamesInside(node, headerNames);
  const chain = node.op === "&&" || node.op === "||" ? chainOf(node, node.op) : undefined;
  const parts = (chain ?? childrenOf(node)).map((child, index) =>
    analyse(child, index === 0 ? headerNames : inner, operandNeedsValue(node, index, needsValue)),
  );
  const texts = parts.map((part) => part.text);
  const text =
    chain?.map((child, index) => asOperand(child, texts[index] ?? "")).join(` ${node.op} `) ?? printNode(node, texts);
  const notNull = needsValue && isNullable(node) ? [`${text} != null`] : [];
  const {
    evaluates = [...neededBy(node, parts, headerNames), ...notNull],
    holds = [...evaluates, node.op === "?:" || node.op === "||" ? `(${text})` : text],
    fails = [...evaluates, `!${asOperand(node, text)}`],
  } = logicOf(node, parts);
  if (sumOf([...holds, ...fails], ({ length }) => length) > 8 * LONGEST_EXPRESSION) throw new TooIntricate();
  return { text, evaluates: unique(evaluates), holds, fails };
}

function headerNamesInside(node: ASTNode, outside: string[]): string[] {
  const variable = variableBoundBy(node);
  const others = outside.filter((name) => name !== variable);
  return variable && childrenOf(node).map(dottedName)[0] === HEADERS ? [...others, variable] : others;
}

/** For the operators that can give a result though an operand fails. */
function logicOf({ op }: ASTNode, parts: Analysis[]): Partial<Analysis> {
  const [first, second, third] = parts;
  if (!first || parts.every(({ evaluates }) => evaluates.length === 0)) return {};
  if (op === "!_") return { evaluates: first.evaluates, holds: first.fails, fails: first.holds };
  if (second && third && op === "?:") {
    const by = (key: "evaluates" | "holds" | "fails"): string[] =>
      either([
        [...first.holds, ...second[key]],
        [...first.fails, ...third[key]],
      ]);
    return { evaluates: by("evaluates"), holds: by("holds"), fails: by("fails") };
  }
  if (op !== "&&" && op !== "||") return {};
  const holding = parts.map((part) => part.holds);
  const failing = parts.map((part) => part.fails);
  const [holds, fails] = op === "&&" ? [holding.flat(), either(failing)] : [either(holding), failing.flat()];
  return { evaluates: either([holds, fails]), holds, fails };
}

function operandNeedsValue(node: ASTNode, index: number, needsValue: boolean): boolean {
  if (node.op === "?:") return index === 0 || needsValue;
  if (node.op === "call") return node.args[0] !== "has";
  // The module fetches `metadata.a.b` in one piece.
  if (node.op === ".") return !dottedName(node) || isFromAuth(node);
  return !["==", "!=", "list", "map"].includes(node.op) && !(node.op === "in" && index === 0);
}

function isNullable(node: ASTNode): boolean {
  const name = dottedName(node) ?? "";
  const isFromBody = node.op === "call" && node.args[0] === REQUEST_BODY;
  return NULLABLE.includes(name) || name.startsWith("metadata.") || isFromAuth(node) || isFromBody;
}

/** `auth`, or anything inside it. It is null for a request that Authorino was not asked about, or exported nothing for. */
function isFromAuth(node: ASTNode): boolean {
  return node.op === "." || node.op === "[]" ? isFromAuth(node.args[0]) : dottedName(node) === "auth";
}

/** What a node needs, given that it evaluates all its operands. */
function neededBy(node: ASTNode, parts: Analysis[], headerNames: string[]): string[] {
  const operands = childrenOf(node).map((child, index) => asOperand(child, parts[index]?.text ?? ""));
  const needs = parts.map(({ evaluates }) => evaluates);
  // Unless an expression names the headers as a whole, the module makes has() of one of them always true.
  const isHas = node.op === "call" && node.args[0] === "has";
  if (isHas && childrenOf(node).some((one) => one.op === "." && dottedName(one.args[0]) === HEADERS))
    return [`${HEADERS} != null`];
  // The last test is the very one that has() makes.
  if (isHas && childrenOf(node).some(isFromAuth)) return needs.flat().slice(0, -1);
  if (variableBoundBy(node)) {
    const [ofRange = [], , ...ofBody] = needs;
    const inside = unique(ofBody.flat()).join(" && ");
    return inside ? [...ofRange, `${operands[0]}.all(${operands[1]}, ${inside})`] : ofRange;
  }
  return present([...needs.flat(), lookupTest(node, operands, headerNames) ?? callTest(node, operands)]);
}

function lookupTest(node: ASTNode, [container, key]: string[], headerNames: string[]): string | undefined {
  if (node.op !== "." && node.op !== "[]") return undefined;
  const name = dottedName(node.args[0]);
  if (name === GRPC) return `has(${GRPC})`;
  const isAuth = isFromAuth(node);
  if (node.op === ".") return name === HEADERS || isAuth ? `${celString(node.args[1])} in ${container}` : undefined;
  const isList = typeOf(node.args[0]).startsWith("list") || (isAuth && typeOf(node.args[1]) === "int");
  if (isList) return `size(${container}) > ${key}`;
  const canLack = name === HEADERS ? !headerNames.includes(key ?? "") : isAuth || node.args[0].op === "map";
  const literal = stringLiteral(node.args[1]);
  return canLack ? `${literal === undefined ? key : celString(literal)} in ${container}` : undefined;
}

function callTest(node: ASTNode, [first, second, third]: string[]): string | undefined {
  if (node.op === "rcall") {
    // size() would count bytes, where these count characters.
    if (node.args[0] === "charAt") return `${first}.substring(0, ${second}) != ${first}`;
    const isOpenEnded = node.args[0] === "substring" && third === undefined;
    return isOpenEnded ? `(${second} == 0 || ${first}.substring(0, ${second} - 1) != ${first})` : undefined;
  }
  if (node.op !== "call") return undefined;
  const numeral = typeOf(node.args[1][0]) === "string" && NUMERALS.get(node.args[0]);
  return numeral ? `${first}.matches('${numeral}')` : undefined;
}
