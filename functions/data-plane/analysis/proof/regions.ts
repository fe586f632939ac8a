// Divides all the requests that a gateway can get by the route's rule that serves them, and the stored rule that they meet.

import type { HttpMatch, ValueMatch } from "../../../../shared/api/gateway-api.ts";
import { covers, isWildcard, mostSpecific } from "../../../../shared/gateway-api/hostnames.ts";
import { type HttpRequest, PRESENT, REGULAR } from "../../../../shared/gateway-api/matches.ts";
import { candidatesFor } from "../../../../shared/gateway-api/routing.ts";
import { compileRegex, TOO_MANY_INSTRUCTIONS } from "../../../../shared/regex/re2.ts";
import { groupBy, indexBy, present, unique } from "../../../../shared/util/collections.ts";
import { checkExpression } from "../../expressions/check.ts";
import { allRulesOf, type RuleConfig } from "../../model/config.ts";
import { ofRoute, pathStartOf } from "../../model/match.ts";
import { envoyHeaderName } from "../../output/wasm/predicates.ts";
import type { CompiledMatch } from "../../translate/matches.ts";
import { proxyPortsOf } from "../../translate/plan.ts";
import type { Served, Serving } from "../serving.ts";
import { headerField, truthOfCel, unknown } from "./cel.ts";
import type { Arrival } from "./domains.ts";
import {
  all,
  any,
  FALSE,
  type Field,
  type Formula,
  hasPlaceholder,
  isPresent,
  negated,
  quoteRegex,
  type Test,
  TRUE,
  test,
} from "./formula.ts";
import { type Choice, Choices, RequestSet } from "./request-set.ts";

/** Requests that are all served alike. */
export type Region = Served & { requests: RequestSet };

/** `isBroken`: one of its predicates cannot be evaluated, so the module answers 500 to the requests that get that far. */
type StoredRule = { rule: RuleConfig; isBroken: boolean };

/** One for each class of port, TLS server name and host that any of these views of one gateway tells apart and serves. */
export function arrivalsAt(views: Serving[]): Arrival[] {
  const tables = views.flatMap((view) => view.tables);
  const hostnames = unique(
    [
      ...tables.flatMap(({ virtualHosts }) => [...virtualHosts.keys()]),
      ...views.flatMap(({ config }) => allRulesOf(config).flatMap((rule) => rule.hostnames)),
      ...tables.flatMap(({ listeners }) => listeners.map(({ hostname }) => hostname)),
    ].map((hostname) => hostname.toLowerCase()),
  );
  const named = new Set(hostnames);
  const exampleOf = (hostname: string, label = "example"): string => {
    const host = hostname.replace(/^\*$/, "*.invalid").replace("*", label);
    return isWildcard(hostname) && named.has(host) ? exampleOf(hostname, `${label}0`) : host;
  };
  const hostTest = (hostname: string, labels = "[a-z0-9]([a-z0-9.-]*[a-z0-9])?"): Test =>
    test("host", "regex", `${quoteRegex(hostname).replace("\\*", labels)}(:[1-9][0-9]{0,4})?`);
  const hosts = hostnames.flatMap((hostname) => {
    const narrower = (): string[] => hostnames.filter((other) => other !== hostname && covers(hostname, other));
    const host = exampleOf(hostname);
    const usual = {
      host,
      hostTests: () => [hostTest(hostname), ...narrower().map((other) => negated(hostTest(other, ".*")))],
    };
    const inCapitals = { host: host.toUpperCase(), hostTests: () => [hostTest(host.toUpperCase())] };
    // A host in capitals escapes every rule of Kuadrant's. That is worth saying only where a change ends it.
    return unique(views.map(({ plan }) => plan.stored.lowersHosts)).length > 1 ? [usual, inCapitals] : [usual];
  });

  const mergesSlashes = views.every(({ router }) => router.mergesSlashes);
  return [...groupBy(tables, ({ port }) => port)].flatMap(([port, onPort]) => {
    const proxyPort = views[0] && proxyPortsOf(views[0].plan, port)[0];
    const serverNames = indexBy(present(onPort.map(({ serverName }) => serverName)), String);
    const arrivals = hosts.flatMap(({ host, hostTests }) => {
      // A client can name another listener in its handshake than in its request.
      const own = mostSpecific(serverNames, host.toLowerCase());
      const names = Array.from(serverNames.keys(), (name) => (name === own ? host.toLowerCase() : exampleOf(name)));
      const handshakes = onPort.some(({ serverName }) => !serverName) ? [undefined, ...names] : names;
      return handshakes.map((serverName) => ({ port, proxyPort, serverName, host, hostTests, mergesSlashes }));
    });
    return arrivals.filter((one) => views.some((view) => candidatesFor(view.tables, plainRequest(one)).length > 0));
  });
}

function plainRequest({ port, serverName, host }: Arrival): HttpRequest {
  return { method: "GET", port, serverName, host, path: "/", headers: new Map() };
}

/** One for each part of a match, in the order of its predicates. */
function testsOf({ method, path, headers, queryParams }: HttpMatch): Formula[] {
  const takes = (field: Field | undefined, { type, value }: Omit<ValueMatch, "name">): Formula => {
    if (!field) return FALSE;
    if (type === PRESENT) return isPresent(field);
    if (type === "PathPrefix") return underPath(value);
    if (type !== REGULAR) return test(field, "exact", value);
    const { problem } = compileRegex(value);
    if (problem === TOO_MANY_INSTRUCTIONS || hasPlaceholder(value)) return unknown(`${field} ${value}`).holds;
    return problem ? FALSE : test(field, "regex", value);
  };
  return present([
    method !== undefined && test("method", "exact", method),
    takes("path", path),
    ...headers.map((one) => takes(headerField(envoyHeaderName(one.name)), one)),
    ...queryParams.map((one) => takes(/[&=#]/.test(one.name) ? undefined : `param ${one.name}`, one)),
  ]);
}

export function underPath(prefix: string): Formula {
  return prefix === "/" ? TRUE : any([test("path", "exact", prefix), test("path", "prefix", `${prefix}/`)]);
}

function startOf({ path: { type, value } }: HttpMatch): string {
  return type === REGULAR ? String(compileRegex(value).value?.re2().prefix ?? "") : value;
}

/** The matches and the stored rules of one view, as formulas. */
export class Regions {
  #matches?: Map<CompiledMatch[], Choices<CompiledMatch>>;
  readonly #rules = new Map<RuleConfig[], Choices<StoredRule>>();
  /** What each predicate that was compiled from a route's match means. */
  readonly #compiled = new Map<string, { formula: Formula; start: string }>();
  #all?: Region[];

  constructor(private readonly view: Serving) {}

  everythingAt(arrival: Arrival): RequestSet {
    return new RequestSet(this.view.solver, arrival);
  }

  all(): Region[] {
    this.#all ??= arrivalsAt([this.view]).flatMap((arrival) => {
      const matches = this.matchesAt(arrival);
      return matches.all.flatMap(({ item }, position) => {
        const requests = matches.takenBy(position, this.everythingAt(arrival));
        return requests.find()
          ? this.servedBy(item, requests).flatMap(({ served, requests }) => (served ? { ...served, requests } : []))
          : [];
      });
    });
    return this.#all;
  }

  matchesAt(arrival: Arrival): Choices<CompiledMatch> {
    // All at once, since one virtual host's stored rules can come from the matches of another.
    this.#matches ??= new Map(
      this.view.tables
        .flatMap(({ virtualHosts }) => [...virtualHosts.values()])
        .map((matches) => [matches, new Choices(matches.map((one) => this.#choiceOf(one)))]),
    );
    return this.#matches.get(candidatesFor(this.view.tables, plainRequest(arrival))) ?? new Choices([]);
  }

  rulesAt(arrival: Arrival): Choices<StoredRule> {
    this.matchesAt(arrival);
    const rules = this.view.rulesFor(arrival.host);
    const choices = this.#rules.get(rules) ?? new Choices(rules.map((rule) => this.#storedChoiceOf(rule)));
    this.#rules.set(rules, choices);
    return choices;
  }

  /** Divides requests that this match takes, or that none does. `served` is undefined where they get an error. */
  servedBy(match: CompiledMatch | undefined, requests: RequestSet): { served?: Served; requests: RequestSet }[] {
    if (!match) return [{ requests }];
    const { view } = this;
    const { arrival, start } = requests;
    const evaluate = view.evaluatorFor({
      ...plainRequest(arrival),
      routeName: view.router.routeNamesOf(match.path)[0],
    });
    const rules = this.rulesAt(arrival)
      .near(start)
      .filter(({ item }) => item.rule.match.every(({ type, cel }) => type !== "Listener" || evaluate(cel) === true));
    return Array.from(requests.split(rules), ({ item, requests }) => ({
      served: item?.isBroken ? undefined : view.served(match, item?.rule),
      requests,
    }));
  }

  /** Divides any requests. */
  serve(requests: RequestSet): { served?: Served; requests: RequestSet }[] {
    const parts = requests.split(this.matchesAt(requests.arrival).near(requests.start));
    return [...parts].flatMap(({ item, requests }) => this.servedBy(item, requests));
  }

  #choiceOf(item: CompiledMatch): Choice<CompiledMatch> {
    const tests = testsOf(item.match);
    const start = startOf(item.match);
    const ofPath = item.match.method === undefined ? 0 : 1;
    for (const [index, { cel }] of (item.predicates ?? []).entries())
      this.#compiled.set(cel, { formula: tests[index] ?? TRUE, start: index === ofPath ? start : "" });
    return { item, formula: all(tests), start };
  }

  #storedChoiceOf(rule: RuleConfig): Choice<StoredRule> {
    const predicates = ofRoute(rule.match).map(({ cel }) => cel);
    const broken = predicates.findIndex((cel) => !this.#compiled.has(cel) && checkExpression(cel, "predicate").problem);
    const parts = predicates
      .slice(0, broken < 0 ? undefined : broken)
      .map((cel) => this.#compiled.get(cel) ?? { formula: truthOfCel(cel, "module").holds, start: "" });
    const start = parts.find((part) => part.start)?.start ?? pathStartOf(rule.match);
    return { item: { rule, isBroken: broken >= 0 }, formula: all(parts.map(({ formula }) => formula)), start };
  }
}
