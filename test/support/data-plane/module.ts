// The wasm module's reading of a configuration, written apart from Sluice's own, and with the module's regular expressions.
import { Environment } from "@marcbachmann/cel-js";
import { RRegex } from "rregex";

const regexes = new Map();

/** Throws if Rust's `regex` refuses the pattern. */
export function rustMatches(pattern, text) {
  if (regexes.size > 100) {
    for (const regex of regexes.values()) regex.free();
    regexes.clear();
  }
  if (!regexes.has(pattern)) regexes.set(pattern, new RRegex(pattern));
  return regexes.get(pattern).isMatch(text);
}

const environment = new Environment({ unlistedVariablesAreDyn: true, homogeneousAggregateLiterals: false })
  .registerFunction("string.rustMatches(string): bool", (text, pattern) => rustMatches(pattern, text))
  .registerFunction("string.replace(string, string): string", (text, from, to) => text.split(from).join(to));
const programs = new Map();

/** `headers` are pairs, and may repeat a name. The result is the error itself if an expression fails. */
export function evaluatorOn({ method, host, path, query, headers, port, serverName }) {
  const joined = new Map([
    [":authority", host],
    [":path", query === undefined ? path : `${path}?${query}`],
  ]);
  for (const [name, value] of headers) joined.set(name, joined.has(name) ? `${joined.get(name)},${value}` : value);
  const variables = {
    request: { method, host, url_path: path, query: query ?? null, headers: joined },
    destination: { port: BigInt(port) },
    metadata: { filter_metadata: { sluice: { server_name: `${serverName ?? ""}.` } } },
  };
  return (expression) => {
    if (!programs.has(expression))
      programs.set(expression, environment.parse(expression.replaceAll(".matches(", ".rustMatches(")));
    try {
      return programs.get(expression)(variables);
    } catch (error) {
      return error;
    }
  };
}

/** The names of the limits in the set that the module picks. It throws where the module would answer 500. */
export function limitsFor(actionSets, request) {
  const host = request.host.split(":")[0];
  const covering = actionSets
    .flatMap(({ routeRuleConditions }) => routeRuleConditions.hostnames)
    .filter((name) => name === host || (name[0] === "*" && host.endsWith(name.slice(1))));
  const best = covering.includes(host) ? host : covering.sort((left, right) => right.length - left.length)[0];
  const evaluate = evaluatorOn(request);
  const holds = (predicate) => {
    const result = evaluate(predicate);
    if (typeof result !== "boolean") throw new Error(`${predicate} gives ${result}`);
    return result;
  };
  const set = actionSets.find(
    ({ routeRuleConditions: { hostnames, predicates = [] } }) => hostnames.includes(best) && predicates.every(holds),
  );
  const data = set?.actions.flatMap(({ conditionalData }) => conditionalData) ?? [];
  return data.map(({ data: [{ expression }] }) => expression.key.replace(/^limit\.|__\w{8}$/g, ""));
}
