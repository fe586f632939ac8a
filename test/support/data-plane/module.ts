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
export function evaluatorOn({
  method,
  host,
  path,
  query,
  headers,
  port,
  serverName,
  route,
  isUnfiltered,
  address = "192.0.2.1:4000",
  auth = null,
}) {
  const joined = new Map([
    [":authority", host],
    [":path", query === undefined ? path : `${path}?${query}`],
  ]);
  for (const [name, value] of headers) joined.set(name, joined.has(name) ? `${joined.get(name)},${value}` : value);
  const variables = {
    request: {
      method,
      host,
      url_path: path,
      path: joined.get(":path"),
      query: query ?? null,
      headers: joined,
      time: 0n,
      scheme: "http",
      protocol: "HTTP/1.1",
    },
    source: { address, port: 4000n },
    destination: { address: "", port: BigInt(port) },
    metadata: {
      filter_metadata: {
        sluice: {
          server_name: isUnfiltered ? null : `${serverName ?? ""}.`,
          route: route === undefined ? null : `${route}.`,
        },
      },
    },
    auth,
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

/** The library has no messages, so each becomes a map. */
const withMaps = (cel) =>
  cel.replace(/\b(?:envoy|google)\.[\w.]+\{|DenyResponse\{/g, "{").replace(/(?<=[{,])([a-z_]+):(?!:)/g, "'$1':");

/** What the module does with a request: the limits that it sends it to, its AuthConfig, and the status of a denial. */
export function outcomeOf(actionSets, request) {
  const host = request.host.split(":")[0];
  const covering = actionSets
    .flatMap(({ routeRuleConditions }) => routeRuleConditions.hostnames)
    .filter((name) => name === host || (name[0] === "*" && host.endsWith(name.slice(1))));
  const best = covering.includes(host) ? host : covering.sort((left, right) => right.length - left.length)[0];
  const evaluator = evaluatorOn(request);
  const evaluate = (cel) => {
    const result = evaluator(cel);
    if (result instanceof Error) throw new Error(`${cel} gives ${result}`);
    return result;
  };
  const set = actionSets.find(
    ({ routeRuleConditions: { hostnames, predicates } }) => hostnames.includes(best) && predicates.every(evaluate),
  );
  const outcome = { limits: [], entries: [] };
  for (const { predicate, denyWith, service, messageBuilder } of set?.actions ?? []) {
    if (/^source\.replied/.test(predicate) || !evaluate(predicate)) continue;
    const message = evaluate(withMaps(denyWith ?? messageBuilder));
    if (denyWith) outcome.denied = Number(message.status);
    else if (service === "auth-service") outcome.auth = message.attributes.context_extensions.host;
    else outcome.entries.push(...message.descriptors[0].entries);
  }
  outcome.limits = outcome.entries.flatMap(({ key }) => /^(?:token)?limit\.(.*)__\w{8}$/s.exec(key)?.[1] ?? []);
  return outcome;
}

export const limitsFor = (actionSets, request) => outcomeOf(actionSets, request).limits;
