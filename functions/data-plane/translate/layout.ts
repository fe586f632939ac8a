// Envoy's name for the route that it chose does not identify a rule: on Istio names collide, and an edit shifts those that
// hold an index. So the wasm module finds the rule itself. It tries the rules of the most specific hostname that covers
// the request's host, and takes the first that matches. This file lays the gateway's route tables out as such rules, so that
// the module always arrives at the route's rule that serves the request.
import { bySpecificity, covers, mostSpecific, widerHostnames } from "../../../shared/gateway-api/hostnames.ts";
import { REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { type Router, type RouteTable, tableFor } from "../../../shared/gateway-api/routing.ts";
import { groupBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { needsCredentials } from "../model/auth.ts";
import {
  type GatewayConfig,
  isUnprotected,
  mayReadBody,
  type Predicate,
  type Protection,
  type RuleConfig,
  UNPROTECTED,
} from "../model/config.ts";
import { routeIdOf, ruleNameOf, shortName } from "../model/identity.ts";
import { effectOf } from "../output/wasm/calls.ts";
import { choseRoute, HAS_NO_ROUTE, NEVER, notOnPorts } from "../output/wasm/predicates.ts";
import { handshakeFor, listenerFor } from "./arrivals.ts";
import type { FallbackOf } from "./fallbacks.ts";
import type { CompiledMatch } from "./matches.ts";

export interface Layout {
  tables: RouteTable<CompiledMatch>[];
  /** Every match on the gateway, even those that it never tries. */
  matches: CompiledMatch[];
  /** Those of all its paths, even the paths that get no rules. */
  hostnames: string[];
  router: Router;
  protectionOf(path: Path): Protection;
  fallbackOf: FallbackOf;
  /** The ports on which Envoy may take the connections for a listener's port. */
  proxyPorts(port: number): number[];
}

/** `pinned` are the matches whose rules also test that Envoy has chosen their route. */
type Context = Layout & { pinned: Set<CompiledMatch> };

/** The matches of a virtual host that need rules, and the predicates that confine those rules to its route table. */
interface VirtualHost {
  matches: CompiledMatch[];
  table: RouteTable;
  /** Set if only a client that names another listener's host in its TLS handshake gets here. */
  handshake?: Predicate;
  portTest?: Predicate;
}

export function layOut(layout: Layout): Pick<GatewayConfig, "rules" | "fallbacks"> {
  const candidates = unique([
    ...layout.hostnames,
    ...layout.tables.flatMap(({ listeners }) => listeners.map((one) => one.hostname)),
  ]);
  const fallbacks = new Map(candidates.map((hostname) => [hostname, fallbacksFor(hostname, layout)]));
  const guarded = candidates.filter((hostname) =>
    fallbacks.get(hostname)?.some(({ protection }) => !isUnprotected(protection)),
  );
  const withAuth = guarded.filter((hostname) => fallbacks.get(hostname)?.some(({ protection }) => protection.auth));
  const hostsServing = (hostnames: string[]): Set<CompiledMatch[] | undefined> =>
    new Set(
      layout.tables.flatMap(({ virtualHosts }) => hostnames.map((hostname) => mostSpecific(virtualHosts, hostname))),
    );

  // A new and narrower route would take requests from a rule that lets them in, and so be open too.
  const exempt = present([...hostsServing(withAuth)]).flatMap((all) =>
    all.filter(({ path }) => isExempt(layout.protectionOf(path))),
  );
  const unsure = layout.tables.flatMap(({ virtualHosts }) =>
    [...virtualHosts.values()].flatMap(layout.router.unsureAmong),
  );
  const context = { ...layout, pinned: new Set([...exempt, ...unsure]) };

  const isProtected = ({ path }: CompiledMatch): boolean => !isUnprotected(layout.protectionOf(path));
  const guardedHosts = hostsServing(guarded);
  const tables = layout.tables.map((table) => {
    const needed = [...table.virtualHosts].map(
      ([name, all]) => [name, needingRules(all, guardedHosts.has(all) ? () => true : isProtected)] as const,
    );
    return { ...table, virtualHosts: new Map(needed) };
  });
  // Kuadrant writes a rule for every match that has a policy. One that the gateway never tries stays, and takes no request.
  const tried = new Set(tables.flatMap(({ virtualHosts }) => [...virtualHosts.values()].flat()));
  const untried = layout.matches.filter((one) => !tried.has(one) && one.predicates && isProtected(one));
  const hostnames = hostnamesToTellApart(tables, [...untried.map(({ hostname }) => hostname), ...guarded], candidates);
  return {
    rules: rulesOn(hostnames, tables, untried, context),
    fallbacks: hostnames.flatMap((hostname) => fallbacks.get(hostname) ?? []),
  };
}

function isExempt({ auth }: Protection): boolean {
  return !auth || auth.when !== undefined || needsCredentials(auth) !== "yes";
}

function rulesOn(
  hostnames: string[],
  tables: RouteTable<CompiledMatch>[],
  untried: CompiledMatch[],
  context: Context,
): RuleConfig[] {
  const untriedOn = groupBy(untried, ({ hostname }) => hostname);
  const effects = effectsByVirtualHost(tables, context);
  const own: RuleConfig[] = [];
  const borrowed: { hostname: string; host: VirtualHost }[] = [];
  for (const hostname of hostnames) {
    for (const host of virtualHostsFor(hostname, tables, effects, context)) {
      if (host.handshake || host.matches[0]?.hostname !== hostname) borrowed.push({ hostname, host });
      else for (const match of host.matches) own.push(ruleOf(match, host, context));
    }
    for (const match of untriedOn.get(hostname) ?? []) own.push({ ...ruleOf(match, {}, context), match: [NEVER] });
  }
  const misdirected = borrowed.filter(({ host }) => host.handshake);
  // These keep such requests from the rules of the listener that they did not reach.
  const ends = misdirected.map(({ hostname, host: { table, handshake, portTest } }) => {
    const listener = listenerFor(table, hostname);
    return routeless(
      hostname,
      present([handshake, portTest]),
      listener ? context.fallbackOf(listener, hostname) : UNPROTECTED,
    );
  });
  const underWildcards = borrowed.filter(({ host }) => !host.handshake);
  return [...copiesOf(misdirected, context), ...ends, ...own, ...copiesOf(underWildcards, context)];
}

/** One for each way in which a request for this hostname can arrive, if those differ. */
function fallbacksFor(hostname: string, { tables, fallbackOf, proxyPorts }: Layout): RuleConfig[] {
  const arrivals = tables.flatMap((table) => {
    const listener = listenerFor(table, hostname);
    return listener ? { table, protection: fallbackOf(listener, hostname) } : [];
  });
  const areAlike = unique(arrivals.map(({ protection }) => effectOf(protection))).length < 2;
  const tested = (areAlike ? arrivals.slice(0, 1) : arrivals).map(({ table, protection }) => {
    const onPort = tables.filter(({ port }) => port === table.port);
    const others = arrivals
      .flatMap((one) => proxyPorts(one.table.port))
      .filter((port) => !proxyPorts(table.port).includes(port));
    const handshake = !areAlike && table !== tableFor(onPort, table.port, hostname) && handshakeFor(table, onPort);
    return {
      handshake,
      match: present([handshake, !areAlike && others.length > 0 && notOnPorts(unique(others))]),
      protection,
    };
  });
  return sortBy(tested, ({ handshake }) => String(!handshake)).flatMap(({ match, protection }) =>
    present([
      // Requests that get a 404 must not use up the limits of the route whose counters these are.
      protection.limits.length > 0 &&
        routeless(hostname, [...match, HAS_NO_ROUTE], { auth: protection.auth, limits: [] }),
      routeless(hostname, match, protection),
    ]),
  );
}

/** An unprotected match needs a rule only if a later rule could take its requests. */
function needingRules(inOrder: CompiledMatch[], isProtected: (match: CompiledMatch) => boolean): CompiledMatch[] {
  // The paths of the later matches that are protected, and the prefixes of those paths. A pattern could take any path.
  const later = new Set<string>();
  const aboveLater = new Set<string>();
  const needed = inOrder.toReversed().filter((one) => {
    if (!one.predicates || (!isProtected(one) && later.size === 0)) return false;
    const value = one.match.path.type === REGULAR ? "/" : one.match.path.value;
    const prefixes = ["/", ...Array.from(value.matchAll(/\/|$/g), ({ index }) => value.slice(0, index))];
    if (!isProtected(one)) return aboveLater.has(value) || prefixes.some((prefix) => later.has(prefix));
    later.add(value);
    for (const prefix of prefixes) aboveLater.add(prefix);
    return true;
  });
  return needed.reverse();
}

/** The hostnames that have rules or are `needed`, and those whose requests would otherwise meet what a wildcard has. */
function hostnamesToTellApart(tables: RouteTable[], needed: string[], all: string[]): string[] {
  const virtualHosts = tables.flatMap((table) => [...table.virtualHosts]);
  const withRules = new Set([
    ...needed,
    ...virtualHosts.flatMap(([hostname, { length }]) => (length > 0 ? hostname : [])),
  ]);
  const covered = all.filter((one) => widerHostnames(one).some((wider) => withRules.has(wider)));
  return unique([...withRules, ...covered]).sort(bySpecificity);
}

type Effects = Map<CompiledMatch[], string>;

/** Equal for two virtual hosts that treat every request alike. Ports are told apart only where these differ. */
function effectsByVirtualHost(tables: RouteTable<CompiledMatch>[], { protectionOf }: Layout): Effects {
  if (unique(tables.map(({ port }) => port)).length < 2) return new Map();
  const effectOfAll = (matches: CompiledMatch[]): string =>
    sha256(JSON.stringify(matches.map(({ predicates, path }) => [predicates, effectOf(protectionOf(path))])));
  return new Map(
    tables.flatMap(({ virtualHosts }) => [...virtualHosts.values()].map((one) => [one, effectOfAll(one)])),
  );
}

/** Everything that can serve a request for this hostname, port by port. */
function virtualHostsFor(
  hostname: string,
  tables: RouteTable<CompiledMatch>[],
  effects: Effects,
  layout: Layout,
): VirtualHost[] {
  const byPort = [...groupBy(tables, ({ port }) => port)].map(([port, onPort]) => {
    const home = tableFor(onPort, port, hostname);
    const wider = onPort.filter((table) => table !== home && covers(table.serverName ?? "", hostname));
    const all = [...wider, ...present([home])].flatMap((table): VirtualHost[] => {
      const matches = mostSpecific(table.virtualHosts, hostname);
      if (table === home) return matches?.length ? [{ matches, table }] : [];
      return matches ? [{ matches, table, handshake: handshakeFor(table, onPort) }] : [];
    });
    const hosts = all.some(({ matches }) => matches.length > 0) ? all : [];
    return {
      port,
      hosts,
      effect: hosts.map(({ handshake, matches }) => `${handshake?.cel} ${effects.get(matches)}`).join(),
    };
  });
  return byPort.flatMap(({ port, hosts, effect }) => {
    const differing = byPort
      .filter((other) => other.effect !== effect)
      .flatMap((other) => layout.proxyPorts(other.port));
    const ports = differing.filter((one) => !layout.proxyPorts(port).includes(one));
    return ports.length > 0 ? hosts.map((host) => ({ ...host, portTest: notOnPorts(ports) })) : hosts;
  });
}

function ruleOf(match: CompiledMatch, { handshake, portTest }: Partial<VirtualHost>, context: Context): RuleConfig {
  const { path, hostname, predicates = [] } = match;
  const protection = context.protectionOf(path);
  const pin = context.pinned.has(match) && choseRoute(context.router.routeNamesOf(path));
  return {
    name: ruleNameOf(match),
    hostnames: [hostname],
    match: present([handshake, ...predicates, portTest, pin]),
    protection,
    routes: [routeIdOf(path)],
    routeNames: mayReadBody(protection) ? context.router.routeNamesOf(path) : undefined,
    path,
  };
}

/** On one port a hostname may have no virtual host of its own, so a wildcard's routes serve it. One copy does for all such hostnames. */
function copiesOf(borrowed: { hostname: string; host: VirtualHost }[], context: Context): RuleConfig[] {
  const keyOf = ({ table, matches: [first], handshake, portTest }: VirtualHost): string =>
    [table.port, first?.path.listener.hostname, first?.hostname, handshake?.cel, portTest?.cel].join("|");
  return [...groupBy(borrowed, ({ host }) => keyOf(host))].flatMap(([key, same]) => {
    const hostnames = same.map(({ hostname }) => hostname);
    const { matches = [], handshake, portTest } = same[0]?.host ?? {};
    return matches
      .map((match) => ruleOf(match, { handshake, portTest }, context))
      .map((rule) => ({ ...rule, name: shortName(sha256(`${rule.name}|${key}`)), hostnames }));
  });
}

export function routeless(hostname: string, match: Predicate[], protection: Protection): RuleConfig {
  return { name: "", hostnames: [hostname], match, protection, routes: [] };
}
