// The wasm module does not know which route the gateway chose. It tries the rules of the most specific hostname that covers
// the request's host, and takes the first that matches. This file lays the gateway's route tables out as such rules, so that
// the module always arrives at the route's rule that serves the request.
import { findCondition } from "../../../shared/api/conditions.ts";
import type { Listener } from "../../../shared/gateway-api/graph.ts";
import { bySpecificity, covers, mostSpecific, widerHostnames } from "../../../shared/gateway-api/hostnames.ts";
import { REGULAR } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { type RouteTable, tableFor } from "../../../shared/gateway-api/routing.ts";
import { groupBy, present, unique } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { isUnprotected, type Predicate, type Protection, type RuleConfig, UNPROTECTED } from "../model/config.ts";
import { routeIdOf, ruleNameOf } from "../model/identity.ts";
import { effectOf } from "../output/wasm/encode.ts";
import { choseListener, NEVER, notOnPorts } from "../output/wasm/predicates.ts";
import type { CompiledMatch } from "./matches.ts";

export interface Layout {
  tables: RouteTable<CompiledMatch>[];
  /** Every match on the gateway, even those that it never tries. */
  matches: CompiledMatch[];
  protectionOf(path: Path): Protection;
  /** The ports on which Envoy may take the connections for a listener's port. */
  proxyPorts(port: number): number[];
  /** Whether the gateway has the Lua filter, without which the module cannot see the TLS server name either. */
  lowersHosts: boolean;
}

/** The matches of a virtual host that need rules, and the predicates that confine those rules to its route table. */
interface VirtualHost {
  matches: CompiledMatch[];
  port: number;
  /** Set if only a client that names another listener's host in its TLS handshake gets here. */
  handshake?: Predicate;
  portTest?: Predicate;
}

export function layOut(layout: Layout): RuleConfig[] {
  const isProtected = ({ path }: CompiledMatch): boolean => !isUnprotected(layout.protectionOf(path));
  const tables = layout.tables.map((table) => {
    const needed = [...table.virtualHosts].map(([name, all]) => [name, needingRules(all, isProtected)] as const);
    return { ...table, virtualHosts: new Map(needed) };
  });
  // Kuadrant writes a rule for every match that has a policy. One that the gateway never tries stays, and takes no request.
  const tried = new Set(tables.flatMap(({ virtualHosts }) => [...virtualHosts.values()].flat()));
  const untried = layout.matches.filter((one) => !tried.has(one) && one.predicates && isProtected(one));
  const untriedOn = groupBy(untried, ({ hostname }) => hostname);
  const effects = effectsByVirtualHost(tables, layout);

  const own: RuleConfig[] = [];
  const borrowed: { hostname: string; host: VirtualHost }[] = [];
  const unprotected: string[] = [];
  for (const hostname of hostnamesToTellApart(tables, [...untriedOn.keys()])) {
    const hosts = virtualHostsFor(hostname, tables, effects, layout);
    for (const host of hosts) {
      if (host.handshake || host.matches[0]?.hostname !== hostname) borrowed.push({ hostname, host });
      else for (const match of host.matches) own.push(ruleOf(match, host, layout));
    }
    for (const match of untriedOn.get(hostname) ?? []) own.push({ ...ruleOf(match, {}, layout), match: [NEVER] });
    if (hosts.length === 0 && !untriedOn.has(hostname)) unprotected.push(hostname);
  }

  const misdirected = copiesOf(
    borrowed.filter(({ host }) => host.handshake),
    layout,
  );
  const underWildcards = copiesOf(
    borrowed.filter(({ host }) => !host.handshake),
    layout,
  );
  return [...misdirected, ...own, ...underWildcards, ...(unprotected.length > 0 ? [emptyRule(unprotected, [])] : [])];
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

/** The hostnames that have rules, and those whose requests would otherwise meet the rules of a wildcard. */
function hostnamesToTellApart(tables: RouteTable[], untried: string[]): string[] {
  const virtualHosts = tables.flatMap((table) => [...table.virtualHosts]);
  const withRules = new Set(virtualHosts.flatMap(([hostname, { length }]) => (length > 0 ? hostname : [])));
  const all = [...virtualHosts.map(([hostname]) => hostname), ...present(tables.map(({ serverName }) => serverName))];
  const covered = all.filter((one) => !withRules.has(one) && widerHostnames(one).some((wider) => withRules.has(wider)));
  return unique([...withRules, ...untried, ...covered]).sort(bySpecificity);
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
    const all = [...(layout.lowersHosts ? wider : []), ...present([home])].flatMap((table): VirtualHost[] => {
      const matches = mostSpecific(table.virtualHosts, hostname);
      if (table === home) return matches?.length ? [{ matches, port }] : [];
      return matches ? [{ matches, port, handshake: handshakeFor(table, onPort) }] : [];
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

/** A listener that is not programmed, say for want of its certificate, leaves its handshakes to a wider one. */
function handshakeFor({ serverName = "*" }: RouteTable, onPort: RouteTable[]): Predicate {
  const narrower = onPort.flatMap(({ serverName: other = "*", listeners }) =>
    other !== serverName && covers(serverName, other) && !listeners.every(isUnprogrammed) ? other : [],
  );
  return choseListener(serverName, narrower);
}

function isUnprogrammed({ conditions }: Listener): boolean {
  return findCondition(conditions, "Programmed")?.status === "False";
}

function ruleOf(match: CompiledMatch, { handshake, portTest }: Partial<VirtualHost>, layout: Layout): RuleConfig {
  const { path, hostname, predicates = [] } = match;
  return {
    name: ruleNameOf(match),
    hostnames: [hostname],
    match: present([handshake, ...predicates, portTest]),
    protection: layout.protectionOf(path),
    routes: [routeIdOf(path)],
    path,
  };
}

/** On one port a hostname may have no virtual host of its own, so a wildcard's routes serve it. One copy does for all such hostnames. */
function copiesOf(borrowed: { hostname: string; host: VirtualHost }[], layout: Layout): RuleConfig[] {
  const keyOf = ({ port, matches: [first], handshake, portTest }: VirtualHost): string =>
    [port, first?.path.listener.hostname, first?.hostname, handshake?.cel, portTest?.cel].join("|");
  return [...groupBy(borrowed, ({ host }) => keyOf(host))].flatMap(([key, same]) => {
    const hostnames = same.map(({ hostname }) => hostname);
    const { matches = [], handshake, portTest } = same[0]?.host ?? {};
    const copies = matches
      .map((match) => ruleOf(match, { handshake, portTest }, layout))
      .map((rule) => ({ ...rule, name: sha256(`${rule.name}|${key}`), hostnames }));
    return handshake ? [...copies, emptyRule(hostnames, present([handshake, portTest]))] : copies;
  });
}

/** Ends the search for the requests that meet it. */
export function emptyRule(hostnames: string[], match: Predicate[]): RuleConfig {
  const name = sha256(["", ...hostnames, ...match.map(({ cel }) => cel)].join("|"));
  return { name, hostnames, match, protection: UNPROTECTED, routes: [] };
}
