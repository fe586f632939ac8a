// The part of `sluice diff` that says whose requests gain or lose a limit.
import type { CountingChange } from "../../functions/data-plane/inspect.ts";
import { formatRef } from "../../shared/api/object.ts";
import type { HttpRequest } from "../../shared/gateway-api/matches.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { section } from "./wording.ts";

export function describeChanges(changes: CountingChange[]): string[] {
  const byRule = groupBy(changes, ({ path }) => `${path.nodes.at(-1)} on ${formatRef(path.gateway.object)}`);
  const rules = [...byRule].flatMap(([rule, own]) => {
    const byExample = groupBy(own, ({ change, example }) => `${describeRequest(example)} ${change}s`);
    const lines = [...byExample].map(([start, same]) => `${start} ${same.map(describeLimit).join(", ")}`);
    return section(rule, lines);
  });
  return section("Requests that gain or lose a limit, by the rule that serves them:", rules);
}

function describeLimit({ limit: { name, route }, path }: CountingChange): string {
  return route === path.route.name ? name : `${name} of the route ${route}`;
}

/** As the arguments of `sluice explain`. */
function describeRequest({ method, port, serverName, host, path, query, headers }: HttpRequest): string {
  const quoted = (text: string): string => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const [scheme, usualPort] = serverName === undefined ? ["http", 80] : ["https", 443];
  const authority = port === usualPort || host.includes(":") ? host : `${host}:${port}`;
  const url = `${scheme}://${authority}${path}${query === undefined ? "" : `?${query}`}`;
  return [method, quoted(url), ...[...headers].map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`)].join(" ");
}
