import fc from "fast-check";
import { expect, test } from "vitest";
import { checkExpression, doubtsAbout } from "../../../functions/data-plane/expressions/check.ts";
import { createEvaluator } from "../../../functions/data-plane/expressions/evaluate.ts";
import { presenceTests } from "../../../functions/data-plane/expressions/presence.ts";
import { unloadableLimits } from "../../../functions/limitador/limits/checks.ts";
import { syntaxProblem } from "../../../shared/cel/syntax.ts";
import { EVALUABLE, NOT_EVALUABLE } from "../../support/data-plane/expressions.ts";
import { evaluatorOn } from "../../support/data-plane/module.ts";
import { LIMITADOR, object, rawLimit } from "../../support/objects.ts";
import { check, scaled } from "../../support/properties.ts";

const predicateProblem = (text) => checkExpression(text, "predicate").problem;

test.each(EVALUABLE)("%j is a valid predicate", (predicate) => {
  expect(predicateProblem(predicate)).toBeUndefined();
});

test.each([
  ...NOT_EVALUABLE,
  ["source.ip == '10.0.0.1'", "the wasm module has no source.ip; did you mean source.remote_address?"],
  ["request.body == ''", "the wasm module has no request.body"],
  ["source.port == '80'", "no such overload: int == string"],
  ["request.grpc.name == 'a'", "No such key: name"],
  ["requestBodyJSON(request.path) == 'a'", "takes a JSON pointer in quotes"],
  ["requestBodyJSON('model') == 'a'", "takes a JSON pointer in quotes"],
  ["responseBodyJSON('/kind') == 'a'", "a request is checked before there is a response"],
])("%j parses but is no valid predicate", (predicate, problem) => {
  expect([syntaxProblem(predicate), predicateProblem(predicate)]).toEqual([
    undefined,
    expect.stringContaining(problem),
  ]);
});

test.each([
  ["source.port", undefined],
  ["request.method == 'GET' ? request.host : 0", undefined],
  ["request.headers", "a counter must give a string or a number, not map<string, string>"],
  ["request.method == 'GET'", "a counter must give a string or a number, not bool"],
  ["auth.identity.sub", undefined],
])("the counter %j has the problem %j", (counter, problem) => {
  expect(checkExpression(counter, "counter").problem).toBe(problem);
});

test.each([
  ["source.address", "counter", "write source.remote_address"],
  ["request.headers['X-User']", "counter", "did you mean x-user?"],
  ["'X-User' in request.headers", "predicate", "did you mean x-user?"],
  ["request.headers.host == 'a'", "predicate", "did you mean request.host?"],
  ["!has(request.query)", "predicate", "write request.query != null"],
])("%j is doubtful as a %s", (text, role, advice) => {
  expect(doubtsAbout(checkExpression(text, role).value, role)).toEqual([expect.stringContaining(advice)]);
});

const testsFor = (predicates, counters = []) =>
  presenceTests(
    predicates.map((text) => checkExpression(text, "predicate").value),
    counters.map((text) => checkExpression(text, "counter").value),
  );

test.each([
  [["request.method == 'GET'"], ["source.remote_address"], []],
  [["request.headers['a'] == '1'"], ['request.headers["b"]'], ["'a' in request.headers", "'b' in request.headers"]],
  [["'a' in request.headers"], ["request.headers['a']"], []],
  [["request.query == 'a'"], ["request.useragent"], ["request.useragent != null"]],
  [["request.headers.exists(h, request.headers[h] == 'a')"], [], []],
])("the predicates %j and counters %j get the tests %j", (predicates, counters, expected) => {
  expect(testsFor(predicates, counters)).toEqual(expected);
});

const { condition, text } = fc.letrec((tie) => ({
  text: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("request.headers['a']", "request.headers.b", "request.query", "request.method", "'1'"),
    tie("text").map((one) => `(${one}).split(' ')[1]`),
    tie("text").map((one) => `(${one}).substring(2)`),
    tie("text").map((one) => `{'1': 'x', 'GET': '1'}[${one}]`),
    fc.tuple(tie("condition"), tie("text"), tie("text")).map(([c, a, b]) => `(${c}) ? (${a}) : (${b})`),
  ),
  condition: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("'a' in request.headers", "request.query != null", "true", "false"),
    tie("text").map((one) => `(${one}) == '1'`),
    tie("text").map((one) => `int(${one}) > 0`),
    tie("text").map((one) => `['1', '2'].all(x, (${one}).startsWith(x) == (x == '1'))`),
    tie("condition").map((one) => `!(${one})`),
    fc
      .tuple(tie("condition"), fc.constantFrom("&&", "||", "=="), tie("condition"))
      .map(([a, op, b]) => `(${a}) ${op} (${b})`),
  ),
}));

test("with its tests a limit never fails, and counts exactly the requests on which it can be evaluated and holds", async () => {
  const value = fc.constantFrom(undefined, "1", "x", "x 1");
  const outcomes = { counted: 0, saved: 0 };
  await check(1500, condition, text, value, value, value, async (predicate, counter, a, b, query) => {
    const headers = Object.entries({ a, b }).filter(([, one]) => one !== undefined);
    const evaluate = evaluatorOn({ method: "GET", host: "h", path: "/", query, headers, port: 80 });
    const tests = testsFor([predicate], [counter]);
    const [holds, key] = [evaluate(predicate), evaluate(`string(${counter})`)];
    const counts = holds === true && typeof key === "string";
    expect(evaluate([...tests, predicate].map((one) => `(${one})`).join(" && "))).toBe(counts);
    outcomes.counted += counts;
    outcomes.saved += holds instanceof Error;
  });
  expect(Math.min(outcomes.counted, outcomes.saved)).toBeGreaterThan(scaled(50));
});

test("tests that would grow without bound are refused", () => {
  const nested = Array.from({ length: 40 }).reduce(
    (inner) => `(${inner}) ? request.headers.a == '' : false`,
    "request.headers.b == ''",
  );
  expect(testsFor([nested])).toBeUndefined();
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
  const chain = (length) => `${"metadata.a || ".repeat(length)}nope`;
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

test.each([
  ["request.path.charAt(1)", "a"],
  ["request.path.replace('a', 'b', 2)", "/bba"],
  ["request.path.replace('a', '$&')", "/$&$&$&"],
  ["request.path.substring(0, 9) != request.path", false],
  ["int(80u) == destination.port && destination.port in [80] && 1 == 1.0", true],
  ["destination.port in [80u] && 80u in [1, destination.port] && !(destination.port in [81u, 'a'])", true],
  ["(request.method in ['GET']) in [true] && !(request.method in [])", true],
  ["request.headers['absent'] in ['a']", undefined],
  ["request.host == null || request.query != null", false],
])("the commands evaluate %s", (expression, value) => {
  const request = { method: "GET", port: 80, host: "a", path: "/aaa", headers: new Map() };
  expect(createEvaluator()(request)(expression)).toBe(value);
});
