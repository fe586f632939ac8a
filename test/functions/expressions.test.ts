import { expect, test } from "vitest";
import { predicateProblem } from "../../functions/data-plane/wasm/expressions.ts";
import { unloadableLimits } from "../../functions/limitador/limit-checks.ts";
import { syntaxProblem } from "../../shared/cel/syntax.ts";
import { LIMITADOR, object, rawLimit } from "../support/objects.ts";

test.each([
  "request.headers.exists(h, h.lowerAscii() == 'a') && !has(request.auth)",
  "request.path.replace('/', '').charAt(0).reverse() == strings.quote('%s'.format([1]))",
  "requestBodyJSON('/model') in ['a', 1] || matches(source.address, '^10')",
  "int(timestamp(request.time)) > -9223372036854775808",
  "request.a ? (request.b ? 1 : 2) : request.c ? 3 : 4",
  "request.a ? ((request.b) ? 1 : 2) : 3",
  "!(-request.a > 0) && size([1, 2,]) > size(('a,') // so, then\n)",
  "ratelimit.hits_addend > 0x1F",
])("%j is a valid predicate", (predicate) => {
  expect(predicateProblem(predicate)).toBeUndefined();
});

test.each([
  ["auth.identity.admin", "Unknown variable: auth"],
  ["metadata.a", "Unknown variable: metadata"],
  ["request.path.beginsWith('/')", "no matching overload"],
  ["request.body.json().a", "Unknown function: json"],
  ["1 == 'a'", "no such overload"],
  ["requestBodyJSON(1)", "no matching overload"],
])("%j parses but is no valid predicate", (predicate, problem) => {
  expect([syntaxProblem(predicate), predicateProblem(predicate)]).toEqual([
    undefined,
    expect.stringContaining(problem),
  ]);
});

test.each([
  "",
  "a = 'b'",
  String.raw`a.matches('\d')`,
  "has(a['b'])",
  "[1].all(n, {'k': has(n)}.k)",
  "a > 9223372036854775808",
  "a == 0X1F",
  "!-a",
  "f(1,)",
  "a.f(1, )",
  "a ? b ? 1 : 2 : 3",
  "-0x1F",
  "'''it's'''",
  String.raw`'\X41'`,
  String.raw`b'\n'`,
  String.raw`r'it\'s'`,
  "r'a\\\nb'",
  "r'''\0'''",
])("%j does not parse", (expression) => {
  expect(syntaxProblem(expression)).toMatch(/at character \d+$/);
});

test("a chain too long to check is refused, not waved through", () => {
  const chain = (length) => `${"request.a || ".repeat(length)}nope`;
  expect([900, 6000].map(chain).map(predicateProblem)).toEqual([
    "Unknown variable: nope",
    "chains more than the limit of 1000 operators",
  ]);
  expect(syntaxProblem(`${"!".repeat(50_000)}true`)).toContain("limit of 1000 operators");
});

const problemsOfLimit = (condition) =>
  unloadableLimits(object(LIMITADOR), [rawLimit(1, { conditions: [condition] })]).map(({ message }) => message);

test.each([".5 < 1", ".descriptors[0].a", "br'a' == b'a'", "if == a.package", "a.`x-y`", "[,] == {,}", "\fa", "r'\\'"])(
  "%j is a spelling that Limitador loads",
  (condition) => {
    expect(problemsOfLimit(condition)).toEqual([]);
  },
);

test.each(["a.5", ".5e999", "`a`", "br'\\n'", "[1,,]", ".true", "'.5"])("%j is one that it refuses", (condition) => {
  expect(problemsOfLimit(condition)).toEqual([expect.stringContaining("spec.limits[0].conditions[0]: not valid CEL")]);
});

test("a call may have any number of arguments", () => {
  expect(syntaxProblem(`f(${Array(40).fill(1)})`)).toBeUndefined();
});
