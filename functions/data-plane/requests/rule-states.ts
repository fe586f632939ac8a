// What is stored for each rule, what its policies ask for, and why the two differ.
import { conditionOf, isReady, isStatusCurrent } from "../../../shared/api/conditions.ts";
import type { Limit } from "../../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject } from "../../../shared/api/object.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { Path } from "../../../shared/gateway-api/paths.ts";
import { activeKuadrant, authorinoOf, limitadorOf } from "../../../shared/kuadrant/installation.ts";
import { isPaused, pauseProblem } from "../../../shared/kuadrant/pause.ts";
import { groupBy, indexBy, present, unique } from "../../../shared/util/collections.ts";
import { authActionIn, isAuth } from "../auth/actions.ts";
import { type Tiers, tierRuleOf } from "../extensions/plans.ts";
import type { GatewayPlan, PlanInputs } from "../planning/gateway-plan.ts";
import type { PathPlan } from "../planning/path-plan.ts";
import { keyOf, limitKeyOf, storedLimitsOf } from "../rate-limit/limits.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Action, locatorOf, policyIn } from "../wasm/config.ts";
import { setNameOf } from "../wasm/matches.ts";
import { authIn, wantedAuth } from "./auth-in-force.ts";
import { type Difference, differencesBetween, type InForce } from "./differences.ts";
import { examplesServedBy } from "./examples.ts";
import { storedActionsOn, tablesOf } from "./gateway-model.ts";
import { type LimitFacts, type StoredLimit, storedLimits, wantedLimits } from "./limits-in-force.ts";

export type Planned = PlanInputs & { gateways: GatewayPlan[]; tiers: Tiers };

/** One rule on one listener. */
export interface RuleState {
  plan: GatewayPlan;
  pathPlan: PathPlan;
  stored: InForce & { limits: StoredLimit[] };
  /** From what is stored to what the policies ask for. */
  differences: Difference[];
  /** Why Sluice leaves them so. With none, it has not yet come to write them. */
  causes: string[];
}

/** With requests that the rule serves. It has none if other rules take them all. */
export type SampledRule = RuleState & { examples: HttpRequest[] };

export function ruleStates(planned: Planned): SampledRule[] {
  const stateOf = stateReader(planned);
  return planned.gateways.flatMap((plan) => {
    const [tables, run] = [planned.cache.memo(tablesOf, plan, planned.cache), storedActionsOn(plan)];
    const served = groupBy(examplesServedBy(tables), ({ path }) => path);
    const actionsByName = (path: Path): Action[] =>
      plan.stored.setsByName.get(setNameOf({ path, index: 0, hostname: path.hostnames[0] ?? "" }))?.actions ?? [];
    return plan.paths.map((pathPlan) => {
      const examples = (served.get(pathPlan.path) ?? []).map(({ example }) => example);
      const actions = examples[0] ? run(examples[0]).actions : actionsByName(pathPlan.path);
      return { ...stateOf(plan, pathPlan, actions), examples };
    });
  });
}

/** `actions` are the stored ones that the rule's requests meet. */
export function stateReader({
  snapshot,
  tiers,
}: Planned): (plan: GatewayPlan, pathPlan: PathPlan, actions: Action[]) => RuleState {
  const { kuadrant, limitador } = installationIn(snapshot);
  const home = kuadrant && authorinoOf(kuadrant, snapshot.authorinos)?.metadata.namespace;
  const usable = snapshot.authConfigs.filter(({ metadata }) => metadata.namespace === (home ?? metadata.namespace));
  const authConfigs = indexBy(usable, ({ metadata }) => metadata.name);
  const facts = limitFactsOf(snapshot);
  const obstacles = present([
    !kuadrant && "there is no Kuadrant, so no policy takes effect",
    ...present([kuadrant, limitador]).map((one) => isPaused(one) && pauseProblem(one).message),
  ]);

  return (plan, pathPlan, actions) => {
    const { path, effectives } = pathPlan;
    const [effective, action] = [effectives.find(isAuth), authActionIn({ actions })];
    const authConfig = action && authConfigs.get(action.scope);
    const limits = effectives.flatMap((one) => wantedLimits(one, path.route.name));
    const stored = {
      limits: storedLimits(actions, limits, facts),
      auth:
        action && authIn(authConfig?.spec, action.predicates, (action.sources ?? []).map(facts.policyAt), effective),
    };
    // What an unreadable AuthPolicy asks for is not known, and its status says so.
    const auth = effective && (wantedAuth(effective, tierRuleOf(tiers.policyOn(path), authConfig)) ?? stored.auth);
    const differences = differencesBetween(stored, { limits, auth });
    return { plan, pathPlan, stored, differences, causes: [...obstacles, ...holdsOn(plan, pathPlan)] };
  };
}

/** Finds the policy's limit that an item of a Limitador's `spec.limits` belongs to. */
export function limitFinder({
  snapshot,
  gateways,
}: Planned): (limitador: KubeObject, item: Limit) => StoredLimit | undefined {
  const facts = limitFactsOf(snapshot);
  const actions = gateways.flatMap(({ stored }) => stored.sets.flatMap((set) => set.actions));
  const limits = actions.flatMap((action) => storedLimits([action], [], facts));
  const byKey = indexBy(limits, (limit) => limitKeyOf(limit.action.scope, limit));
  const managed = installationIn(snapshot).limitador;
  return (limitador, item) =>
    managed && formatRef(limitador) === formatRef(managed) ? byKey.get(keyOf(item)) : undefined;
}

function limitFactsOf(snapshot: Snapshot): LimitFacts {
  const [{ limitador }, policies] = [installationIn(snapshot), indexBy(snapshot.policies, locatorOf)];
  return {
    items: limitador ? storedLimitsOf(limitador) : new Map(),
    policyAt: (locator) => policies.get(locator) ?? { ...policyIn(locator) },
  };
}

function installationIn({ kuadrants, limitadors }: Snapshot): Record<"kuadrant" | "limitador", KubeObject | undefined> {
  const kuadrant = activeKuadrant(kuadrants);
  return { kuadrant, limitador: kuadrant && limitadorOf(kuadrant, limitadors) };
}

function holdsOn({ gateway, provider, frozen }: GatewayPlan, { byKind }: PathPlan): string[] {
  if (frozen) return [frozen.message];
  if (!provider) return [`${formatRef(gateway.object)} is neither Istio's nor Envoy Gateway's`];
  const holds = byKind.flatMap(({ badExpression, heldBy, keepsLastGood }) => {
    const cause = badExpression ? `${formatRef(badExpression.object)} ${badExpression.message}` : heldBy?.message;
    return cause ? `${keepsLastGood ? "the rule keeps its last good actions: " : ""}${cause}` : [];
  });
  return unique(holds);
}

/** Why the Limitador's pods may not have the limits that it stores. */
export function limitadorDoubt({ snapshot }: Planned): string | undefined {
  const { limitador } = installationIn(snapshot);
  if (!limitador || (isStatusCurrent(limitador) && isReady(limitador))) return undefined;
  const why = isStatusCurrent(limitador)
    ? `is not ready: ${conditionOf(limitador, "Ready")?.message}`
    : "has changed since it was last reconciled";
  return `${formatRef(limitador)} ${why}. Its pods may have other limits than these, or count nothing`;
}
