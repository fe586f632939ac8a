// The slips that `plan` and `diff` find beyond what a reconcile reports.

import { formatRef, type KubeObject, type Ref } from "../../../../shared/api/object.ts";
import { newProblem, type Problem } from "../../../../shared/api/problem.ts";
import type { Policy } from "../../../../shared/gateway-api/merging.ts";
import { untrustedNamespace } from "../../../../shared/kuadrant/installation.ts";
import { indexBy, present, unique } from "../../../../shared/util/collections.ts";
import type { Auth } from "../../model/config.ts";
import { isAuth } from "../../model/identity.ts";
import { storedObjectsOf } from "../../output/gateway.ts";
import { storedModuleOf } from "../../output/providers/istio.ts";
import { rulesAmong } from "../../policies/auth/policy.ts";
import { limitsOf } from "../../policies/rate-limit/policy.ts";
import type { Decisions } from "../decisions.ts";
import { ANYWHERE } from "../proof/domains.ts";
import { meaningOf } from "../proof/meaning.ts";
import { exportedNames, reviewAuthPolicy, reviewOpenings } from "./auth.ts";
import { reviewIdentities, reviewLimitPolicy, reviewPlanPolicy } from "./limits.ts";
import { undefinedTiers, unreachableRules } from "./reach.ts";
import { reviewRoute } from "./routes.ts";

/** What is wrong with each policy and route in itself. */
export function reviewPoliciesAndRoutes(decisions: Decisions, isWanted: (ref: Ref) => boolean): Problem[] {
  const { snapshot, graph, attachment, gateways, plans, settings } = decisions;
  const hasAuthPolicy = snapshot.policies.some(isAuth) || snapshot.oidcPolicies.length > 0;
  const limitPolicies = snapshot.policies.filter((policy) => isWanted(policy) && !isAuth(policy));
  const valid = attachment.valid.filter(({ object }) => isWanted(object));
  const paths = gateways.flatMap(({ target }) => target.paths);
  const exported = unique(attachment.valid.flatMap(exportedNames));
  return [
    ...limitPolicies.flatMap((policy) => reviewLimitPolicy(policy, hasAuthPolicy)),
    ...valid.flatMap((policy) => reviewIdentities(policy, exported)),
    ...plans.filter(({ object }) => isWanted(object)).flatMap(reviewPlanPolicy),
    ...valid.filter(({ object }) => isAuth(object)).flatMap(reviewAuthPolicy),
    ...undefinedTiers(decisions, isWanted),
    ...unreachableRules(decisions, isWanted),
    ...reviewOpenings(paths, defaultDenials(decisions)).filter(({ object }) => isWanted(object)),
    ...graph.routes.filter(({ object }) => isWanted(object)).flatMap((route) => reviewRoute(route, settings)),
  ];
}

/** The gateways' policies that refuse every request. Each route is meant to replace them. */
export function defaultDenials({ attachment, solver }: Decisions): Set<KubeObject> {
  const deniesAll = ({ object, entries }: Policy): boolean => {
    if (!isAuth(object)) return limitsOf(entries).some(({ rates }) => rates.some(({ limit }) => Number(limit) === 0));
    const auth: Auth = { name: "", sources: [object], rules: rulesAmong(entries) };
    return !solver.find([meaningOf({ auth, limits: [] }).isAdmitted], ANYWHERE);
  };
  const defaults = attachment.valid.filter(({ targetRef, overrides }) => targetRef.kind === "Gateway" && !overrides);
  return new Set(defaults.filter(deniesAll).map(({ object }) => object));
}

/** What would break on the gateways if kuadrant-operator were switched off now. */
export function takeOverProblems({ gateways, kuadrant, settings }: Decisions): Problem[] {
  const downloads = gateways
    .flatMap(({ objects }) => storedObjectsOf(objects))
    .flatMap((filter) => {
      const url = storedModuleOf(filter)?.url;
      if (!url || !/^kuadrant-operator\b/.test(new URL(url).hostname)) return [];
      const message = `${formatRef(filter)} downloads its module from the old operator's pod, ${url}. Set SLUICE_WASM_URL, or SLUICE_WASM_FORM=WasmPlugin`;
      return newProblem(filter, "ModuleFromOldOperator", message);
    });
  const plans = gateways.flatMap(({ target }) => target.paths).flatMap(({ policies }) => policies);
  const ungranted = indexBy(
    plans.flatMap((plan) => plan.ungranted ?? []),
    ({ message }) => message,
  );
  return [
    ...present(gateways.map(({ target }) => target.frozen)),
    ...downloads,
    ...ungranted.values(),
    ...present([kuadrant && untrustedNamespace(kuadrant, settings)]),
  ];
}
