// What is stored for each rule, what its policies ask for, and why the two differ.
import { formatRef } from "../../../shared/api/object.ts";
import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import type { RouteMatch } from "../../../shared/gateway-api/routing.ts";
import { activeKuadrant, authorinoOf } from "../../../shared/kuadrant/installation.ts";
import { isPaused, pauseProblem } from "../../../shared/kuadrant/pause.ts";
import { groupBy, indexBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { sameJson, stringifyJson } from "../../../shared/util/json.ts";
import { authActionIn, isAuth } from "../auth/actions.ts";
import { type Tiers, tierRuleOf } from "../extensions/plans.ts";
import type { GatewayPlan, PlanInputs } from "../planning/gateway-plan.ts";
import type { PathPlan } from "../planning/path-plan.ts";
import { unexportedBy } from "../rate-limit/identities.ts";
import { managedLimitador } from "../rate-limit/readiness.ts";
import type { Action, ActionSet } from "../wasm/config.ts";
import { type CompiledMatch, setNameOf } from "../wasm/matches.ts";
import { authIn, strictnessOf, wantedAuth } from "./auth-in-force.ts";
import { contentOf, type Difference, differencesBetween, type InForce } from "./differences.ts";
import { type Sample, samplesOf, variationsOf } from "./examples.ts";
import { storedActionsOn, tablesOf } from "./gateway-model.ts";
import { type LimitInForce, limitFactsOf, type StoredLimit, storedLimits, wantedLimits } from "./limits-in-force.ts";

export type Planned = PlanInputs & { gateways: GatewayPlan[]; tiers: Tiers };

/** One rule on one listener. */
export interface RuleState {
  plan: GatewayPlan;
  pathPlan: PathPlan;
  stored: Omit<InForce, "limits"> & { limits: StoredLimit[] };
  wanted: InForce;
  /** From what is stored to what the policies ask for. */
  differences: Difference[];
  /** Why Sluice leaves them so. With none, it has not yet come to write them. */
  causes: string[];
  /** Set if only some of its requests meet these differences: one of them. */
  example?: HttpRequest;
}

/** The requests of one rule that meet the same stored actions. It has no samples if other rules take all its requests. */
export type RulePart = RuleState & { actions: Action[]; samples: Sample[] };

/** A rule has several parts if the stored action sets are for other matches or hostnames than it has now. */
export function ruleParts(planned: Planned): RulePart[] {
  const stateOf = stateReader(planned);
  return planned.gateways.flatMap((plan) => {
    const [tables, run] = [planned.cache.memo(tablesOf, plan, planned.cache), storedActionsOn(plan)];
    const byPath = groupBy(samplesOf(tables), ({ match }) => match.path);
    const setOf = (match: Omit<RouteMatch, "match">): ActionSet | undefined =>
      plan.stored.setsByName.get(setNameOf(match));
    // Variations cost time, and matter only where the sample meets actions that other requests of its match may miss.
    const requestsOf = (sample: Sample<CompiledMatch>): HttpRequest[] => {
      const stored = setOf(sample.match)?.routeRuleConditions?.predicates ?? [];
      const ofMatch = stored.filter((predicate) => !/destination\.port|server_name/.test(predicate));
      const isEnough = sameJson(ofMatch, sample.match.predicates) || run(sample.example).actions.length === 0;
      return isEnough ? [sample.example] : variationsOf(tables, sample);
    };
    return plan.paths.flatMap((pathPlan): RulePart[] => {
      const { path } = pathPlan;
      const parts: Pick<RulePart, "actions" | "samples">[] = [];
      for (const sample of byPath.get(path) ?? []) {
        for (const example of requestsOf(sample)) {
          const { actions } = run(example);
          const part = parts.find((one) => one.actions === actions || sameJson(one.actions, actions));
          if (!part) parts.push({ actions, samples: [{ ...sample, example }] });
          else if (part.samples.at(-1)?.match !== sample.match) part.samples.push({ ...sample, example });
        }
      }
      if (parts.length === 0) {
        parts.push({
          actions: setOf({ path, index: 0, hostname: path.hostnames[0] ?? "" })?.actions ?? [],
          samples: [],
        });
      }
      return parts.map((part) => ({ ...stateOf(plan, pathPlan, part.actions), ...part }));
    });
  });
}

/** Of a rule with several parts, `stored` is what all its requests meet, and `differences` are those of any part. */
export function ruleStates(planned: Planned): RuleState[] {
  return [...groupBy(ruleParts(planned), ({ pathPlan }) => pathPlan).values()].flatMap((parts): RuleState[] => {
    const [worst] = parts.toSorted((left, right) => right.differences.length - left.differences.length);
    if (!worst || parts.length === 1) return parts;
    const isEverywhere = ({ identifier, isShadow }: StoredLimit): boolean =>
      parts.every(({ stored }) =>
        stored.limits.some((one) => one.identifier === identifier && one.isShadow === isShadow),
      );
    const [weakest] = sortBy(parts, ({ stored }) => String(stored.auth ? strictnessOf(stored.auth) + 1 : 0));
    const all = [worst, ...parts].flatMap(({ differences }) => differences);
    const differences = [...indexBy(all, (one) => stringifyJson(contentOf(one))).values()];
    const stored = { auth: weakest?.stored.auth, limits: worst.stored.limits.filter(isEverywhere) };
    return [{ ...worst, stored, differences, example: worst.samples[0]?.example }];
  });
}

/** `actions` are the stored ones that the rule's requests meet. */
export function stateReader({
  snapshot,
  tiers,
}: Planned): (plan: GatewayPlan, pathPlan: PathPlan, actions: Action[]) => RuleState {
  const [kuadrant, limitador] = [activeKuadrant(snapshot.kuadrants), managedLimitador(snapshot)];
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
      limits: withExports(storedLimits(actions, limits, facts), authConfig?.spec),
      auth:
        action && authIn(authConfig?.spec, action.predicates, (action.sources ?? []).map(facts.policyAt), effective),
    };
    // What an unreadable AuthPolicy asks for is not known, and its status says so.
    const auth = effective && (wantedAuth(effective, tierRuleOf(tiers.policyOn(path), authConfig)) ?? stored.auth);
    const wanted = { limits: withExports(limits, auth?.spec), auth };
    const differences = differencesBetween(stored, wanted);
    return { plan, pathPlan, stored, wanted, differences, causes: [...obstacles, ...holdsOn(plan, pathPlan)] };
  };
}

function withExports<Limit extends LimitInForce>(limits: Limit[], authSpec: unknown): Limit[] {
  return limits.map((limit) => ({ ...limit, unexported: unexportedBy([authSpec], limit.presence)?.join(".") }));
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
