// The part of `sluice diff` that says whose requests gain or lose a limit, or their authentication.
import type { AuthChange, CountingChange } from "../../functions/data-plane/inspect.ts";
import { formatRef } from "../../shared/api/object.ts";
import type { HttpRequest } from "../../shared/gateway-api/matches.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { oneLine, section } from "./wording.ts";

export function describeChanges(changes: CountingChange[]): string[] {
  const byRule = groupBy(changes, describeRule);
  const rules = [...byRule].flatMap(([rule, own]) => {
    const byExample = groupBy(own, ({ change, example }) => `${describeRequest(example)} ${change}s`);
    const lines = [...byExample].map(([start, same]) => `${start} ${same.map(describeLimit).join(", ")}`);
    return section(rule, lines);
  });
  return section("Requests that gain or lose a limit, by the rule that serves them:", rules);
}

/** Such as `HTTPRoute shop/toys#admin on Gateway infra/gw would lose its authentication: GET http://toys.example/admin`. */
export function describeAuthChange(found: AuthChange): string {
  const { change, example, unless } = found;
  const what = change === "gain" ? "gain authentication" : "lose its authentication";
  return `${describeRule(found)} would ${what}${unless ? ` unless ${oneLine(unless)}` : `: ${describeRequest(example)}`}`;
}

function describeRule({ path }: Pick<CountingChange, "path">): string {
  return `${path.nodes.at(-1)} on ${formatRef(path.gateway.object)}`;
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
