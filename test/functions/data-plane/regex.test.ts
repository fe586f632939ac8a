// The two dialects of regular expression, each judged by a real engine.
import fc from "fast-check";
import { RE2JS } from "re2js";
import { expect, test } from "vitest";
import { inModuleSyntax, refusalByModule } from "../../../functions/data-plane/expressions/regex.ts";
import { findText, regexAutomaton } from "../../../shared/regex/automata.ts";
import { compileRegex } from "../../../shared/regex/re2.ts";
import { rustMatches } from "../../support/data-plane/module.ts";
import { check, scaled } from "../../support/properties.ts";

const PIECES =
  String.raw`a b A 1 é - & && ~~ -- : _ < { } {2} {1,2} {,2} {01} [ [ [^ ] ] ( ( ) ) (?: (?i) (?ii-s) (?) (?s: (?P<1a> | * + ? . ^ $
  \d \D \w \W \s \S \b \B \< \> \- \_ \{ \[ \] \Q \E \141 \0 \1 \x61 \x{e9} \pL \p{^Greek} \PL [:alpha:] [:^digit:] \z \A (?= \C`.split(
    /\s+/,
  );
const patterns = fc
  .array(fc.constantFrom(...PIECES, " "), { minLength: 1, maxLength: 7 })
  .map((parts) => parts.join(""));
const classes = fc.tuple(fc.constantFrom("[", "[^", "(?i)["), patterns).map(([start, inside]) => `${start}${inside}]`);
const exampleOf = (regex) => findText([{ automaton: regexAutomaton(regex), mustAccept: true }], () => {});
const SAMPLES = ["", "aa", "ab", "a b", "aé", "a{,2}", "{01}", ..."abAB1٣é-&~:_<>{}[]^,. \v\u00a0\u03b1\u212a"];

test("a pattern that RE2 takes means the same to the module once translated, or is reported", async () => {
  const results = { translated: 0, matched: 0, reported: 0 };
  await check(1200, fc.oneof(patterns, classes), async (pattern) => {
    const { value, problem } = inModuleSyntax(pattern, false);
    if (problem) {
      results.reported += problem.isServed;
      expect(problem.isServed || compileRegex(pattern).problem).toBeTruthy();
      return;
    }
    const regex = RE2JS.compile(pattern);
    const samples = [...SAMPLES, exampleOf(regex) ?? "", pattern];
    const expected = samples.filter((sample) => regex.testExact(sample));
    expect(samples.filter((sample) => rustMatches(`^(?:${value})$`, sample))).toEqual(expected);
    results.translated++;
    results.matched += expected.length > 0;
  });
  expect(results.matched).toBeGreaterThan(scaled(400));
  expect(results.reported).toBeLessThan(results.translated / 5);
});

test("a policy's pattern is refused only if the module refuses it", async () => {
  let refused = 0;
  await check(3000, patterns, async (pattern) => {
    if (!refusalByModule(pattern)) return;
    refused++;
    expect(() => rustMatches(pattern, "")).toThrow();
  });
  expect(refused).toBeGreaterThan(scaled(500));
});

test.each([
  ["/users/{id}", true, String.raw`/users/\{id\}`],
  [String.raw`/v\d+`, true, String.raw`/v\d+`],
  [String.raw`v\d+`, false, "v[[:digit:]]+"],
  [String.raw`\Q/a.b`, true, String.raw`/a\.b`],
])("%j in a path (%j) becomes %j", (pattern, isPath, expected) => {
  expect(inModuleSyntax(pattern, isPath).value).toBe(expected);
});

test.each([
  String.raw`\w{1000}`.repeat(10),
  ".{1000}".repeat(3),
  String.raw`\pL{21}`,
  String.raw`(?i)[^\d]{1000}`.repeat(3),
  String.raw`\d`.repeat(2048),
  `${"(a|b".repeat(60)}${")*".repeat(60)}`,
])("pattern %#, as large or deep as Sluice takes, compiles in the module", (pattern) => {
  expect(rustMatches(`^(?:${inModuleSyntax(pattern, true).value})$`, "?")).toBe(false);
});

test.each([
  [String.raw`\pL{100}`, true, "over 32768 instructions"],
  [String.raw`a\C`, true, "single bytes"],
  [`${"(".repeat(61)}${")".repeat(61)}`, true, "nested over 60"],
  [String.raw`\x{D800}`, true, "surrogates"],
  ["a)(b", false, "not a regular expression"],
  ["(?!a)", false, "not a regular expression"],
])("pattern %# is reported", (pattern, isServed, text) => {
  expect(inModuleSyntax(pattern, true).problem).toEqual({ isServed, text: expect.stringContaining(text) });
});
