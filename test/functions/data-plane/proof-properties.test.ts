// Holds the comparison and its solver against brute force, and against a real Envoy where there is one.
import { once } from "node:events";
import http from "node:http";
import fc from "fast-check";
import { RE2JS } from "re2js";
import { expect, onTestFinished, test } from "vitest";
import { asSent } from "../../../cli/output/wording.ts";
import { requestFrom } from "../../../cli/requests/request.ts";
import { ANYWHERE } from "../../../functions/data-plane/analysis/proof/domains.ts";
import { all, any, not, test as testOf } from "../../../functions/data-plane/analysis/proof/formula.ts";
import { Solver } from "../../../functions/data-plane/analysis/proof/solver.ts";
import { traceRequest } from "../../../functions/data-plane/inspect.ts";
import { freePort, until } from "../../../scripts/sandbox/processes.ts";
import { normalPath } from "../../../shared/gateway-api/routing.ts";
import { acceptsAt, findText, regexAutomaton, step } from "../../../shared/regex/automata.ts";
import { compileRegex } from "../../../shared/regex/re2.ts";
import { hasGateway, listenerOn, startEnvoy, writtenFor } from "../../rigs/gateway.ts";
import { startRecording } from "../../rigs/recording.ts";
import { ALL_REQUESTS, comparedOn, LISTENERS, pairs, plainAnswers } from "../../support/data-plane/changes.ts";
import { check, scaled } from "../../support/properties.ts";

const textsOf = (alphabet, length) =>
  length === 0
    ? [""]
    : ["", ...textsOf(alphabet, length - 1).flatMap((text) => [...alphabet].map((one) => one + text))];

test("an automaton accepts what its pattern matches, and the search finds the shortest text", async () => {
  const pieces = String.raw`a b A / é . .* * + ? | ( ) (?i) [ab] [^a] {2} ^ $ \b \B \w \W`.split(" ");
  const texts = textsOf("aAb/é", 3);
  let accepted = 0;
  await check(1500, fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 6 }), async (parts) => {
    const regex = compileRegex(parts.join("")).value;
    if (!regex) return;
    const automaton = regexAutomaton(regex);
    const taken = texts.filter((text) =>
      acceptsAt(
        automaton,
        [...text].reduce((state, one) => step(automaton, state, one), automaton.start),
      ),
    );
    expect(taken).toEqual(texts.filter((text) => regex.testExact(text)));
    // The search tries one character of each range, so it must know where the ranges end.
    for (const mustAccept of [true, false]) {
      const found = findText([{ automaton, mustAccept }], () => {});
      const lengths = texts.filter((text) => taken.includes(text) === mustAccept).map(({ length }) => length);
      if (found !== undefined) expect(regex.testExact(found)).toBe(mustAccept);
      expect(found?.length ?? Infinity).toBeLessThanOrEqual(Math.min(...lengths));
    }
    accepted += taken.length;
  });
  expect(accepted).toBeGreaterThan(scaled(5000));
});

test("the solver finds a request wherever there is one, and only a right one", async () => {
  const patterns = [
    ["exact", "/a"],
    ["exact", "a"],
    ["exact", ""],
    ["prefix", ""],
    ["prefix", "/a?"],
    ["regex", ".*a"],
    ["regex", ".*=.*"],
    ["regex", "[^&]*&q"],
  ];
  const { formula } = fc.letrec((tie) => ({
    formula: fc.oneof(
      { maxDepth: 3, depthSize: "medium" },
      fc.record({
        field: fc.constantFrom("path", "query", "target", "param q", "param a"),
        pattern: fc.constantFrom(...patterns),
        isNegated: fc.boolean(),
      }),
      fc.record({
        join: fc.constantFrom("every", "every", "some"),
        parts: fc.array(tie("formula"), { minLength: 2, maxLength: 3 }),
      }),
    ),
  }));
  const regexes = new Map(patterns.map(([, text]) => [text, RE2JS.compile(text)]));
  function holds({ join, parts, field, pattern: [type, text] = [], isNegated }, target) {
    if (join) return parts[join]((part) => holds(part, target));
    const [, path, query] = /^([^?]*)(?:\?(.*))?$/.exec(target);
    const param = query?.split("&").find((one) => one.split("=")[0] === field.slice(6));
    const value = { target, path, query, [`param ${field.slice(6)}`]: param?.slice(2) }[field];
    const matches = {
      exact: () => value === text,
      prefix: () => value.startsWith(text),
      regex: () => regexes.get(text).testExact(value),
    };
    return (value !== undefined && matches[type]()) !== isNegated;
  }
  function built({ join, parts, field, pattern, isNegated }) {
    if (join) return (join === "every" ? all : any)(parts.map(built));
    return isNegated ? not(testOf(field, ...pattern)) : testOf(field, ...pattern);
  }
  const targets = textsOf("a?q=&", 4).map((text) => `/${text}`);
  const seen = { found: 0, none: 0 };
  await check(400, formula, formula, async (...parts) => {
    const drawn = { join: "every", parts };
    const found = new Solver().find([built(drawn)], ANYWHERE);
    const { path, query } = found?.request ?? {};
    if (found) expect(holds(drawn, query === undefined ? path : `${path}?${query}`)).toBe(true);
    else expect(targets.find((target) => holds(drawn, target))).toBeUndefined();
    seen[found ? "found" : "none"]++;
  });
  expect(Math.min(seen.found, seen.none)).toBeGreaterThan(scaled(80));
});

const ruleIn = (id) => id.split("#")[1];
const plain = (request) => ({ ...request, headers: [...request.headers] });

/** The losses and gains on requests that both sides serve. */
const findingsIn = (changes) =>
  changes.flatMap(({ rule, takesFrom = rule, fate, reaches, differences }) =>
    fate || reaches
      ? []
      : differences.flatMap((one) =>
          one.change === "changed" ? [] : { ...one, from: ruleIn(takesFrom), to: ruleIn(rule) },
        ),
  );

test.each(["istio", "envoyGateway"])(
  "on %s, the comparison misses no difference and makes none up",
  async (provider) => {
    const seen = { lost: 0, gained: 0, none: 0 };
    await check(30, pairs, async (sides) => {
      const { changes, decisions } = await comparedOn(provider, sides);
      const [before, after] = sides.map((side) => plainAnswers(provider, side));
      const differencesFor = (request) => {
        const [was, is] = [before(request), after(request)];
        const subjects = was && is ? ["auth", "limit"].filter((subject) => was[subject] !== is[subject]) : [];
        return subjects.map((subject) => `${was.rule} ${is.rule} ${was[subject] ? "lost" : "gained"} ${subject}`);
      };
      const findings = findingsIn(changes).map((one) => ({
        ...one,
        text: `${one.from} ${one.to} ${one.change} ${one.subject}`,
      }));
      expect(findings.map(({ text }) => text)).toEqual(
        expect.arrayContaining([...new Set(ALL_REQUESTS.flatMap(differencesFor))]),
      );

      for (const { text, example, isUncertain, subject, change } of findings) {
        expect([isUncertain, differencesFor(plain(example))]).toEqual([undefined, expect.arrayContaining([text])]);
        // `explain` confirms it, from the request as it is printed.
        const { url, headers } = asSent(example);
        const printed = requestFrom({ method: example.method, url, headers: Object.fromEntries(headers) });
        const meets = decisions.map((side) => {
          const [{ auth, limits }] = traceRequest(side, printed);
          return subject === "auth" ? Boolean(auth && !auth.isSkipped) : limits.some(({ counts }) => counts === "yes");
        });
        expect(meets).toEqual(change === "lost" ? [true, false] : [false, true]);
        seen[change]++;
      }
      seen.none += findings.length === 0;
    });
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(scaled(4));
  },
);

test.skipIf(!hasGateway)(
  "a real Envoy and the module make the calls that the counterexamples say",
  async () => {
    const replays = [];
    for (const sides of fc.sample(pairs, { seed: 1, numRuns: 80 })) {
      // The rig's ports are not those of the listeners, so the module must not need to tell them apart.
      const { changes, clusters } = await comparedOn("istio", sides, LISTENERS.slice(0, 1));
      const findings = findingsIn(changes);
      if (findings.length > 0) replays.push({ findings, written: clusters.map(writtenFor) });
    }
    const routeNames = [0, 1, 2, 3, 4].map((index) => `r${index}`);
    const running = await startRecording(
      replays.flatMap(({ written }) => written.map((one) => ({ written: one, routeNames }))),
      {},
    );
    onTestFinished(running.stop);
    let count = 0;
    for (const [index, { findings }] of replays.entries()) {
      for (const { example, subject, change, from, to } of findings) {
        const { method, host, path, query, headers } = example;
        const meets = [];
        for (const [side, rule] of [from, to].entries()) {
          const options = {
            method,
            path: query === undefined ? path : `${path}?${query}`,
            headers: { ...Object.fromEntries(headers), host, "x-route": rule },
          };
          const { status, calls } = await running.callsFor(2 * index + side, options);
          const isCalled = calls.some((call) => (call.method === "Check") === (subject === "auth"));
          meets.push(isCalled || (subject === "auth" && status === 500));
        }
        expect
          .soft(meets, JSON.stringify([plain(example), subject]))
          .toEqual(change === "lost" ? [true, false] : [false, true]);
        count++;
      }
    }
    console.info(count, "counterexamples were replayed");
    expect(count).toBeGreaterThan(15);
  },
  300_000,
);

test.skipIf(!hasGateway).each([false, true])(
  "a path is normalised as by a real Envoy, with mergesSlashes %s",
  async (mergesSlashes) => {
    const port = await freePort();
    const echo = { header: { key: "x-path", value: "%REQ(:path)%" } };
    const listener = listenerOn(port, {}, [
      { match: { prefix: "/" }, direct_response: { status: 200 }, response_headers_to_add: [echo] },
    ]);
    Object.assign(listener.filter_chains[0].filters[0].typed_config, {
      merge_slashes: mergesSlashes,
      path_with_escaped_slashes_action: mergesSlashes ? "UNESCAPE_AND_REDIRECT" : "KEEP_UNCHANGED",
    });
    onTestFinished(startEnvoy({ listeners: [listener] }).stop);
    async function routed(path) {
      const [response] = await once(http.get({ host: "127.0.0.1", port, path }), "response");
      return response.resume().headers.location ?? response.headers["x-path"];
    }
    await until("Envoy", () => routed("/"));
    const pieces = fc.constantFrom(..."/ / / . .. a %61 %2e %2E %2f %5C %25 %7e %zz \\ ; | ^ { \" ' [".split(" "));
    const solver = new Solver();
    await check(400, fc.array(pieces, { maxLength: 6 }), async (parts) => {
      const path = `/${parts.join("")}`;
      const normal = await routed(path);
      expect(normalPath(path, { mergesSlashes })).toBe(normal);
      // The solver knows exactly the paths that stay as they are.
      expect(Boolean(solver.find([testOf("path", "exact", path)], { ...ANYWHERE, mergesSlashes }))).toBe(
        path === normal,
      );
    });
  },
);
