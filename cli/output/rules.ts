// Names the rules of a route, and prints those that are alike only once.
import { formatRef } from "../../shared/api/object.ts";
import type { Path } from "../../shared/gateway-api/paths.ts";
import { groupBy, unique } from "../../shared/util/collections.ts";
import { section } from "./wording.ts";

/** `scope` names the rules and listeners, unless all of the route's are alike. */
type Alike<Content> = { scope: string | undefined; content: Content };

/** `described` has the paths of one route. */
export function groupAlike<Content>(described: { path: Path; content: Content }[]): Alike<Content>[] {
  const groups = [...groupBy(described, ({ content }) => JSON.stringify(content)).values()];
  const pathsOf = (some: typeof described): Path[] => some.map(({ path }) => path);
  return groups.flatMap((same) =>
    same.slice(0, 1).map(({ content }) => ({
      scope: groups.length > 1 ? describeScope(pathsOf(same), pathsOf(described)) : undefined,
      content,
    })),
  );
}

/** Names `some` of a route's paths, such as `rule admin on listener https`. */
function describeScope(some: Path[], all: Path[]): string {
  const ruleCount = unique(all.map(({ ruleIndex }) => ruleIndex)).length;
  const listenerCount = unique(all.map(({ listener }) => listener.name)).length;
  const byRules = groupBy(
    groupBy(some, ({ listener }) => listener.name),
    ([, paths]) => {
      const names = paths.map(({ route, ruleIndex }) => route.ruleNames[ruleIndex]);
      return names.length === ruleCount ? "every rule" : `rule ${names.join(", ")}`;
    },
  );
  const scopes = [...byRules].map(([rules, on]) =>
    on.length === listenerCount ? rules : `${rules} on listener ${on.map(([listener]) => listener).join(", ")}`,
  );
  return scopes.join("; ");
}

export function routeSection(paths: { path: Path; content: string[] }[]): string[] {
  const [first] = paths;
  const hostnames = unique(paths.flatMap(({ path }) => path.hostnames)).join(", ");
  const lines = groupAlike(paths).flatMap(({ scope, content }) => (scope ? section(scope, content) : content));
  return first ? section(`${formatRef(first.path.route.object)} (${hostnames})`, lines) : [];
}
