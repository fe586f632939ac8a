// Checks what is expected of every request in a set, and finds one that shows it wrong.
import type { Rate } from "../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { present, unique } from "../../../shared/util/collections.ts";
import type { Limit } from "../model/config.ts";
import { secondsOf } from "../output/limits.ts";
import { envoyHeaderName } from "../output/wasm/predicates.ts";
import type { Decisions } from "./decisions.ts";
import { headerField } from "./proof/cel.ts";
import { all, any, FALSE, type Formula, not, quoteRegex, TRUE, test } from "./proof/formula.ts";
import { isAdmittedOpenly, isLimitedBy, type Meaning, meaningOf } from "./proof/meaning.ts";
import { type Region, underPath } from "./proof/regions.ts";

/** What it leaves out means any. */
export interface RequestFilter {
  hosts?: string[];
  path?: string;
  pathPrefix?: string;
  methods?: string[];
  headers?: Record<string, string>;
}

export interface Requests extends RequestFilter {
  except?: RequestFilter[];
  /** `namespace/name`. */
  gateway?: string;
  /** What Authorino knows of the caller. */
  auth?: unknown;
}

export interface Expectations {
  /** `namespace/route` or `namespace/route#rule`. Null if no rule may serve the request. */
  rule?: string | null;
  limits?: string[];
  shadow?: string[];
  authenticated?: boolean;
  limited?: boolean;
  rate?: Rate;
  tier?: string;
}

/** `isUncertain`: it depends on an unknown, or the search ran out of steps and there is no request. */
export type Counterexample = { key: keyof Expectations; gateway: string; request?: HttpRequest; isUncertain: boolean };

/** At most one for each expectation. Undefined if no request of the set is served. */
export function counterexamplesTo(
  expect: Expectations,
  set: Requests,
  { views }: Decisions,
): Counterexample[] | undefined {
  const isInSet = all([formulaOf(set), ...(set.except ?? []).map((one) => not(formulaOf(one)))]);
  const regions = views
    .filter(({ plan }) => (set.gateway ?? plan.gateway.name) === plan.gateway.name)
    .flatMap((view) => view.regions.all().map((region) => ({ view, region })))
    .filter(({ region }) => region.requests.find(isInSet));
  const found = new Map<keyof Expectations, Counterexample>();
  for (const { view, region } of regions) {
    const request = region.requests.find(isInSet)?.request;
    const identity = request && set.auth ? view.evaluatorFor({ ...request, auth: set.auth }) : undefined;
    for (const [key, holds] of claimsOf(expect, region, meaningOf(region.state.stored, identity))) {
      if (found.get(key)?.isUncertain === false) continue;
      const wrong = region.requests.counterexample([isInSet], not(holds));
      if (wrong && (wrong.isCertain || !found.has(key)))
        found.set(key, { key, gateway: view.plan.gateway.name, request: wrong.request, isUncertain: !wrong.isCertain });
    }
  }
  return regions.length > 0 ? [...found.values()] : undefined;
}

function formulaOf({ hosts, path, pathPrefix = "/", methods, headers = {} }: RequestFilter): Formula {
  const hostTest = (host: string): Formula =>
    test("host", "regex", `(?i)${quoteRegex(host).replace("\\*", "[^:]+")}(:.*)?`);
  return all([
    hosts ? any(hosts.map(hostTest)) : TRUE,
    path === undefined ? TRUE : test("path", "exact", path),
    underPath(pathPrefix.replace(/(?<=.)\/$/, "")),
    methods ? any(methods.map((method) => test("method", "exact", method.toUpperCase()))) : TRUE,
    ...Object.entries(headers).map(([name, value]) => {
      const field = headerField(envoyHeaderName(name));
      return field ? test(field, "exact", value) : FALSE;
    }),
  ]);
}

export function hasRate({ rates, isShadow }: Limit, { limit, window }: Rate): boolean {
  return !isShadow && rates.some((one) => `${one.limit}` === `${limit}` && secondsOf(one.window) === secondsOf(window));
}

/** Where each expectation holds. A request that is refused reaches no backend, so it needs no credentials and no limit. */
function claimsOf(
  expect: Expectations,
  { match: { path } }: Region,
  meaning: Meaning,
): [keyof Expectations, Formula][] {
  const { rule, limits, shadow, authenticated, limited, rate, tier } = expect;
  const countedBy = (isWanted: (limit: Limit) => boolean): Formula =>
    any([...meaning.counts].flatMap(([limit, counts]) => (isWanted(limit) ? counts : [])));
  const onlyBy = (names: string[], among: (limit: Limit) => boolean): Formula =>
    all([
      ...unique(names).map((name) => countedBy((limit) => among(limit) && limit.name === name)),
      not(countedBy((limit) => among(limit) && !names.includes(limit.name))),
    ]);
  const ifAdmitted = (formula: Formula): Formula => any([formula, not(meaning.isAdmitted)]);
  const isLimited = isLimitedBy(meaning);
  const isOpen = isAdmittedOpenly(meaning);
  const names = [path.route.name, `${path.route.name}#${path.route.ruleNames[path.ruleIndex]}`];
  return present<[keyof Expectations, Formula]>([
    rule !== undefined && ["rule", names.includes(rule ?? "") ? TRUE : FALSE],
    limits && ["limits", onlyBy(limits, () => true)],
    shadow && ["shadow", onlyBy(shadow, ({ isShadow }) => isShadow)],
    authenticated !== undefined && ["authenticated", authenticated ? not(isOpen) : isOpen],
    limited !== undefined && ["limited", limited ? ifAdmitted(isLimited) : not(isLimited)],
    rate && ["rate", ifAdmitted(countedBy((limit) => hasRate(limit, rate)))],
    tier !== undefined && [
      "tier",
      ifAdmitted(any([...meaning.tiers].flatMap(([one, members]) => (one.tier === tier ? members : [])))),
    ],
  ]);
}
