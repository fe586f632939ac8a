// The parsers that Sluice has of its own, and the planners, on input that nobody would write.
import { evaluate } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readDocuments } from "../../cli/manifests/documents.ts";
import { flagReferences, IN_PROCESS } from "../../functions/admission/flag-references.ts";
import { Refusal } from "../../functions/admission/pod.ts";
import { checkExpression } from "../../functions/data-plane/expressions/check.ts";
import { secondsOf } from "../../functions/data-plane/output/limits.ts";
import { predicatesOf } from "../../functions/data-plane/output/wasm/predicates.ts";
import { targetProblem } from "../../functions/gates/checks/objectives.ts";
import { createReconcilers } from "../../functions/index.ts";
import { respelled } from "../../functions/limitador/limits/cel-compatibility.ts";
import { readMessage } from "../../functions/messages.ts";
import { milliValue, quantity } from "../../shared/api/fields.ts";
import { celString, syntaxProblem } from "../../shared/cel/syntax.ts";
import { newMessage } from "../../shared/queues/message.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { durationMs, formatDuration } from "../../shared/util/duration.ts";
import { parseJson, stringifyJson } from "../../shared/util/json.ts";
import { evaluatorOn, outcomeOf } from "../support/data-plane/module.ts";
import { shop } from "../support/memory.ts";
import { ENFORCED, limit, object, rawLimit, route, routePolicy, wasmConfigOf } from "../support/objects.ts";
import { anyText, check, scaled } from "../support/properties.ts";

const soupOf = (pieces, maxLength = 12) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((parts) => parts.join(""));

const celSoup = soupOf([
  ..."'\"`\\.,:?!-()[]{} \n\f",
  "'''",
  "r",
  "b",
  "a",
  "in",
  "if",
  "1",
  "0x",
  "e9",
  "//",
  "has(",
  "metadata",
  "true",
  "&&",
]);

test("a predicate is accepted only if it parses and names nothing unknown, and is else refused with a reason", async () => {
  const predicateProblem = (text) => checkExpression(text, "predicate").problem;
  const results = { accepted: 0, refused: 0 };
  await check(3000, celSoup, async (text) => {
    const problem = predicateProblem(text);
    results[problem === undefined ? "accepted" : "refused"]++;
    if (problem !== undefined || syntaxProblem(text)) expect(problem).toMatch(/\w/);
    // The line break ends a comment.
    else expect(predicateProblem(`[${text}\n, unknown]`)).toBe("Unknown variable: unknown");
  });
  expect(Math.min(results.accepted, results.refused)).toBeGreaterThan(scaled(20));
});

test("respelling moves no character and spoils nothing valid", () =>
  check(3000, celSoup, async (text) => {
    expect(respelled(text)).toHaveLength(text.length);
    if (!syntaxProblem(text)) expect(syntaxProblem(respelled(text))).toBeUndefined();
  }));

test("a duration is a finite time or none, and reads back what was printed", async () => {
  await check(2000, soupOf([..."0159.-+ eµ", "ns", "ms", "s", "m", "h", "99999999"], 6), async (text) => {
    const isDuration = /^(0|((\d+\.?\d*|\.\d+)(ns|µs|ms|s|m|h))+)$/.test(text);
    if (!isDuration) expect(durationMs(text)).toBeUndefined();
    else if (!text.includes("9999")) expect(durationMs(text)).toBeGreaterThanOrEqual(0);
    expect(durationMs(text) ?? 0).toBeLessThan(1e13);
  });
  await check(500, fc.nat(), async (ms) => {
    expect(durationMs(formatDuration(ms))).toBeCloseTo(ms, 3);
  });
});

test("a window is the sum of its terms, rounded up to whole seconds", () => {
  const term = fc.tuple(fc.nat(99_999), fc.constantFrom("h", "m", "s", "ms")).map((parts) => parts.join(""));
  return check(500, fc.array(term, { minLength: 1, maxLength: 4 }), async (terms) => {
    expect(secondsOf(terms.join(""))).toBe(Math.max(1, Math.ceil(durationMs(terms.join("")) / 1000)));
  });
});

test("every quantity has a value, and its spellings agree", async () => {
  await check(2000, soupOf([..."019.+-eEmkKMi"], 5), async (text) => {
    if (quantity.safeParse(text).success) expect(milliValue(text)).not.toBeNaN();
  });
  await check(300, fc.nat(1_000_000), async (count) => {
    const spellings = [`${count}k`, `${count}e3`, `${count * 1000}`, `${count}000000m`, `${count / 1000}M`];
    expect(spellings.map(milliValue)).toEqual(spellings.map(() => count * 1e6));
  });
});

test("an evaluation's target is accepted only if it holds a number", () =>
  check(2000, soupOf([..."<>=019.+-e x", "Inf"], 5), async (text) => {
    const number = text.slice(1).replace("Inf", "Infinity");
    const holdsNumber = /^[<>][^ x]+$/.test(text) && !Number.isNaN(Number(number));
    expect(targetProblem(text) === undefined).toBe(holdsNumber);
  }));

test("JSON keeps every value, beside integers past 2^53 and text that looks like them", () =>
  check(500, fc.jsonValue({ maxDepth: 3 }), fc.bigInt(2n ** 53n + 2n, 2n ** 63n - 1n), async (value, large) => {
    // Any other number of so many digits would be read as an integer too.
    const text = JSON.stringify(value, (_, item) => (typeof item === "number" ? item % 1e15 : item));
    const whole = `{"a":${text},"b":[${large},-${large}],"c":":${large},"}`;
    expect(stringifyJson(parseJson(whole))).toBe(whole);
  }));

test("no list of flag configurations reaches into another namespace", () =>
  check(1000, soupOf(["shop", "other", "a", "/", ",", " ", "..", "*"], 7), async (list) => {
    const annotations = { "openfeature.dev/enabled": "true", [IN_PROCESS]: list };
    try {
      const found = flagReferences({ metadata: { annotations, ownerReferences: [{}] } }, "shop", []);
      expect(found.filter(({ metadata }) => metadata.namespace !== "shop")).toEqual([]);
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  }));

const reconcilers = createReconcilers(readSettings({}));

test("text that is no message is rejected with a reason", () =>
  check(500, fc.oneof(fc.json(), anyText), async (body) => {
    expect(readMessage(body, reconcilers)).toEqual({ problem: expect.stringMatching(/\w/) });
  }));

test("a message is accepted, and with one bad field it is rejected in the name of that field", () => {
  const messages = fc.constantFrom(
    newMessage("rate-limits", "cluster", "test"),
    newMessage("limitador", "shop/own", "test"),
    newMessage("gates", "shop", "test", "prod"),
  );
  const noText = fc.jsonValue({ maxDepth: 1 }).filter((value) => typeof value !== "string");
  const noName = fc.oneof(
    noText,
    anyText.map((text) => `${text}!`),
  );
  const badValues = {
    version: fc.oneof(noName, fc.integer()).filter((value) => value !== 1),
    cluster: noName,
    function: noName,
    key: noName,
    attempt: fc.oneof(anyText, fc.integer({ max: -1 }), fc.constantFrom(0.5, null, undefined)),
    cause: noText,
    id: noText,
    seenAt: noName,
    dueAt: noName,
  };
  const damage = fc.oneof(...Object.entries(badValues).map(([field, values]) => fc.tuple(fc.constant(field), values)));
  return check(500, messages, damage, async (message, [field, value]) => {
    const read = (body) => readMessage(JSON.stringify(body), reconcilers);
    expect(read(message).value).toEqual(message);
    expect(read({ ...message, [field]: value })).toEqual({ problem: expect.stringMatching(`^${field}: `) });
  });
});

test("any file gives documents or findings that have a line", () => {
  const pieces = [
    ..."\n\n  \t-:[]{}'\"#?|",
    "a: ",
    "- ",
    "---\n",
    "&x ",
    "*x",
    "<<: ",
    "!!set ",
    "!!binary ",
    "$",
    "{A}",
    "{A:-b}",
    "kind: List\n",
    "items: ",
  ];
  return check(2000, soupOf(pieces), async (text) => {
    const lines = [];
    const entries = readDocuments([{ name: "f", text }], { add: ({ line }) => lines.push(line), assume() {} });
    for (const line of [...lines, ...entries.map(({ origin }) => origin.lineOf(["a", 0]))])
      expect(line).toBeGreaterThan(0);
  });
});

test("a route's path, method, header and parameter match themselves and nothing else", () =>
  check(200, anyText, anyText, async (value, other) => {
    fc.pre(value !== "" && value !== other && !`${value}${other}`.includes("&"));
    const [headers, queryParams] = [
      [{ type: "Exact", name: `x${value}`, value }],
      [{ type: "Exact", name: "q", value }],
    ];
    const predicates = predicatesOf({ method: value, path: { type: "Exact", value }, headers, queryParams }).value;
    const outcomes = (text) => {
      const sent = [[`x${value}`.toLowerCase(), text]];
      return predicates
        .map(({ cel }) => cel)
        .map(evaluatorOn({ method: text, host: "h", path: text, query: `q=${text}`, headers: sent, port: 80 }));
    };
    expect([outcomes(value), outcomes(other)]).toEqual([Array(4).fill(true), Array(4).fill(false)]);
  }));

test("any limit name and counter reach the limits file as the keys that the gateway sends", async () => {
  const cluster = await shop(["a"]);
  await check(60, anyText, anyText, async (name, text) => {
    await cluster.settle(routePolicy("a", { [`n${name}`]: limit(1, { counters: [{ expression: celString(text) }] }) }));
    const { data } = await cluster.get("ConfigMap kuadrant-system/limitador-limits-config-limitador");
    const [item, ...others] = parse(data["limitador-config.yaml"], { version: "1.1" });
    const { actionSets } = wasmConfigOf(await cluster.get("WasmPlugin shop/kuadrant-gw"));
    const request = { method: "GET", host: "a.example.com", path: "/", headers: [], port: 80 };
    const sent = outcomeOf(actionSets, request).entries.map(({ key, value }) => [key, value]);
    const results = [...item.conditions, ...item.variables].map((expression) =>
      evaluate(expression, { descriptors: [new Map(sent)] }),
    );
    expect([item.name, results, others]).toEqual([`n${name}`, [true, text], []]);
  });
});

/** A copy with the value of one field replaced. */
function damaged(value, steps, junk) {
  const fields = typeof value === "object" && value ? Object.keys(value) : [];
  if (steps.length === 0 || fields.length === 0) return junk;
  const field = fields[steps[0] % fields.length];
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [field]: damaged(value[field], steps.slice(1), junk),
  });
}

test("whatever a tenant puts in a route, policy or Limitador, no reconcile fails and another route's edit goes through", async () => {
  const match = {
    path: { type: "Exact", value: "/" },
    headers: [{ name: "a", value: "b" }],
    queryParams: [{ name: "a", value: "b" }],
  };
  const fields = { when: [{ predicate: "true" }], counters: [{ expression: "source.address" }] };
  const originals = [
    route("a", { rules: [{ name: "r", matches: [match] }] }),
    routePolicy("a", { l: limit(1, fields) }),
    object("Limitador shop/own", {
      spec: { limits: [rawLimit(1)], storage: { disk: {} }, listener: { http: { port: 1 } } },
    }),
  ];
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), anyText, celSoup, fc.constantFrom(-1, 2n ** 63n - 1n, "b"));
  const cluster = await shop();
  let count = 1;
  await check(
    250,
    fc.constantFrom(...originals),
    fc.array(fc.nat(), { minLength: 1, maxLength: 7 }),
    junk,
    async (original, steps, value) => {
      count++;
      const reconciles = await cluster.settle(
        { ...original, spec: damaged(original.spec, steps, value) },
        routePolicy("b", { l: limit(count) }),
      );
      expect(reconciles.flatMap(({ errors }) => errors)).toEqual([]);
      const { data } = await cluster.get("ConfigMap kuadrant-system/limitador-limits-config-limitador");
      expect(parse(data["limitador-config.yaml"]).find(({ namespace }) => namespace === "shop/b").max_value).toBe(
        count,
      );
      expect(await cluster.enforced("b")).toBe(ENFORCED);
      cluster.client.put(original);
    },
  );
});
