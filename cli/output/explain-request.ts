// Follows one request through the predicates that the wasm module would be given.
import { byListener, byPrecedence, type Slot, slotsOf } from "../../functions/data-plane/action-sets.ts";
import type { Decisions } from "../../functions/data-plane/decisions.ts";
import type { Effective } from "../../functions/data-plane/effective.ts";
import type { GatewayState } from "../../functions/data-plane/gateway-state.ts";
import type { PathState } from "../../functions/data-plane/path-state.ts";
import { covers } from "../../functions/data-plane/paths.ts";
import type { PolicyLimit } from "../../functions/data-plane/policies.ts";
import { formatRef } from "../../shared/api/object.ts";
import { celEnvironment } from "../../shared/cel/syntax.ts";
import { present } from "../../shared/util/collections.ts";
import { stringifyJson } from "../../shared/util/json.ts";
import { lossOf } from "./explain-policy.ts";
import { describeLimit, describeVerdict, oneLine, section } from "./wording.ts";

export interface Request {
  method: string;
  url: URL;
  /** By lower-case name. */
  headers: Record<string, string>;
}

/** Undefined for an expression that needs more than the request, or that fails on it. */
type Evaluate = (expression: string) => unknown;

function evaluatorFor({ method, url, headers }: Request): Evaluate {
  const environment = celEnvironment(["request"]);
  const [scheme, host, path] = [url.protocol.slice(0, -1), headers.host ?? url.host, url.pathname + url.search];
  const pseudoHeaders = { ":method": method, ":scheme": scheme, ":authority": host, ":path": path };
  const request = {
    ...{ method, scheme, host, path, url_path: url.pathname, query: url.search.slice(1) },
    ...{ headers: { ...pseudoHeaders, ...headers }, referer: headers.referer, useragent: headers["user-agent"] },
  };
  return (expression) => {
    try {
      return environment.evaluate(expression, { request });
    } catch {
      return undefined;
    }
  };
}

export function explainRequest({ gateways }: Decisions, request: Request): string[] {
  const { url, headers } = request;
  const hostname = (headers.host ?? url.host).replace(/:\d+$/, "").toLowerCase();
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const evaluate = evaluatorFor(request);

  const reached = gateways.flatMap((state) => {
    const named = state.gateway.listeners.filter((listener) => covers(listener.hostname ?? "*", hostname));
    const onPort = named.filter((listener) => listener.port === port);
    const candidates = (onPort.length > 0 ? onPort : named).toSorted(byListener);
    const listeners = candidates.filter((listener) => listener.hostname === candidates[0]?.hostname);
    const paths = state.paths.filter(({ path }) => listeners.includes(path.listener));
    return paths.some(({ path }) => path.hostnames.some((pattern) => covers(pattern, hostname)))
      ? { state, paths }
      : [];
  });
  if (reached.length === 0) return [`no gateway has a route for the hostname ${hostname}`];

  return reached.flatMap(({ state, paths }) => {
    const served = firstMatch(paths, hostname, evaluate);
    if (!served)
      return [`${formatRef(state.gateway.object)} has routes for ${hostname}, but no rule matches this request`];
    const { listener, route, ruleIndex } = served.path;
    return section(formatRef(state.gateway.object), [
      `listener ${listener.name}${listener.port === port ? "" : `, though it is on port ${listener.port} and not ${port}`}`,
      `${formatRef(route.object)}, rule ${route.ruleNames[ruleIndex]}`,
      ...limitsOn(state, served, hostname, evaluate),
    ]);
  });
}

/** Only the most specific hostname is tried, by the gateway and by the module alike. */
function firstMatch(states: PathState[], hostname: string, evaluate: Evaluate): PathState | undefined {
  const slots: Slot[] = states
    .filter(({ path }) => path.hostnames.some((pattern) => covers(pattern, hostname)))
    .flatMap(({ path }) => slotsOf(path))
    .filter((slot) => covers(slot.hostname, hostname))
    .sort(byPrecedence);
  const first = slots.find(
    (slot) =>
      slot.hostname === slots[0]?.hostname && slot.predicates.every((predicate) => evaluate(predicate) === true),
  );
  return states.find(({ path }) => path === first?.path);
}

function limitsOn(gateway: GatewayState, served: PathState, hostname: string, evaluate: Evaluate): string[] {
  // The module knows only rules that have limits, and nothing of listeners.
  const limited = gateway.paths.filter(({ effectives }) => effectives.length > 0);
  const counted = firstMatch(limited, hostname, evaluate);
  if (!counted) return ["no limit counts it: no policy covers this rule"];
  const { nodes } = counted.path;
  const fates = counted.effectives.flatMap((effective) => fatesIn(effective, evaluate));
  const titled = (title: Fate["title"]): string[] =>
    section(
      `${title}:`,
      fates.flatMap((fate) => (fate.title === title ? fate.lines : [])),
    );
  return present([
    counted !== served && `the module meets ${nodes.at(-1)} on ${nodes[1]} first, and counts the request there`,
    ...titled("counted by"),
    ...titled("may be counted by"),
    ...titled("not counted by"),
    gateway.frozen && `${gateway.frozen.cause}. These are what the policies mean, not what Sluice writes`,
    counted.shares.some(({ keepsLastGood }) => keepsLastGood) &&
      "this rule keeps its last good limits, which may differ from these",
  ]);
}

interface Fate {
  title: "counted by" | "may be counted by" | "not counted by";
  lines: string[];
}

function fatesIn(effective: Effective, evaluate: Evaluate): Fate[] {
  return effective.policies.flatMap((policy) =>
    policy.limits.map((limit): Fate => {
      const from = `from ${formatRef(policy.object)}`;
      const loss = lossOf(limit, policy, effective);
      if (loss) return { title: "not counted by", lines: section(describeLimit(limit), [`${from}: ${loss}`]) };
      const { title, remarks } = tryLimit(limit, effective.guard?.when ?? [], evaluate);
      const origin = `${from}: ${describeVerdict(policy.object)}`;
      return { title, lines: section(describeLimit(limit, effective.guard?.when), [origin, ...remarks]) };
    }),
  );
}

function tryLimit(
  { when, counters }: PolicyLimit,
  guard: string[],
  evaluate: Evaluate,
): Pick<Fate, "title"> & { remarks: string[] } {
  const conditions = [...guard, ...when];
  const unmet = conditions.find((condition) => evaluate(condition) === false);
  if (unmet) return { title: "not counted by", remarks: [`${oneLine(unmet)} is false`] };
  const open = conditions.filter((condition) => evaluate(condition) === undefined);
  const remarks = [...open, ...counters].map((expression) => {
    const value = evaluate(expression);
    return `${oneLine(expression)} ${value === undefined ? "cannot be told from this request" : `is ${stringifyJson(value)}`}`;
  });
  return { title: open.length > 0 ? "may be counted by" : "counted by", remarks };
}
