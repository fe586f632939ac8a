// Which rules' requests gain or lose their authentication when a gateway gets new action sets or AuthConfigs.
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { indexBy } from "../../../shared/util/collections.ts";
import { authActionIn } from "../auth/actions.ts";
import { admitsAnonymous } from "../auth/decisions.ts";
import type { GatewayPlan } from "../planning/gateway-plan.ts";
import { servedExamples } from "./examples.ts";
import { routeAlike, storedActionsOn } from "./gateway-model.ts";
import type { Planned } from "./rule-states.ts";

export interface AuthChange {
  /** The rule that serves the example. */
  path: Path;
  change: "gain" | "lose";
  example: HttpRequest;
  /** Set where the example does not show it: a request is no longer checked unless this new predicate holds. */
  unless?: string;
}

/** `anonymous`: Authorino is asked, but takes a request without credentials. */
type Check = { level: (typeof LEVELS)[number]; predicates: string[] };

const LEVELS = ["unchecked", "anonymous", "authenticated"] as const;

/** Both are compared by what is stored: `before` on the cluster as it is, and `after` once Sluice has run. */
export function authChanges(before: Planned, after: Planned): AuthChange[] {
  const earlier = indexBy(before.gateways, ({ gateway }) => gateway.name);
  const [wasOpen, isOpen] = [openScopesOf(before), openScopesOf(after)];
  return after.gateways.flatMap((plan) => {
    const old = earlier.get(plan.gateway.name);
    const scopes = [...(old?.stored.authActions.keys() ?? []), ...plan.stored.authActions.keys()];
    const isSame = routeAlike(old, plan) && scopes.every((scope) => wasOpen.has(scope) === isOpen.has(scope));
    if (scopes.length === 0 || isSame) return [];

    const [checkBefore, checkAfter] = [checkerFor(old, wasOpen), checkerFor(plan, isOpen)];
    const found = new Map<string, AuthChange>();
    for (const { example, path } of servedExamples(plan, after.cache)) {
      const change = changeBetween(checkBefore(example), checkAfter(example));
      const key = `${path.nodes.at(-1)} ${change?.change}`;
      if (change && !found.has(key)) found.set(key, { path, example, ...change });
    }
    return [...found.values()];
  });
}

function changeBetween(was: Check, is: Check): Pick<AuthChange, "change" | "unless"> | undefined {
  const rise = LEVELS.indexOf(is.level) - LEVELS.indexOf(was.level);
  if (rise < 0) return { change: "lose" };
  if (rise > 0) return is.level === "authenticated" ? { change: "gain" } : undefined;
  const unless = is.predicates.find((predicate) => !was.predicates.includes(predicate));
  return unless && is.level !== "unchecked" ? { change: "lose", unless } : undefined;
}

function openScopesOf({ snapshot }: Planned): Set<string> {
  return new Set(snapshot.authConfigs.filter(admitsAnonymous).map(({ metadata }) => metadata.name));
}

function checkerFor(plan: GatewayPlan | undefined, openScopes: Set<string>): (request: HttpRequest) => Check {
  const run = storedActionsOn(plan);
  return (request) => {
    const { actions, evaluate } = run(request);
    const { scope, predicates = [] } = authActionIn({ actions }) ?? {};
    if (!scope || predicates.some((predicate) => evaluate(predicate) === false))
      return { level: "unchecked", predicates };
    return { level: openScopes.has(scope) ? "anonymous" : "authenticated", predicates };
  };
}
