// What is wrong with a rate limit policy in itself, wherever it applies. A status names only the first bad expression.

import type { Int64 } from "../../../../shared/api/fields.ts";
import { bodyOf } from "../../../../shared/api/kuadrant/policy.ts";
import { type PolicyBody, policySpec } from "../../../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../../shared/api/problem.ts";
import type { Policy } from "../../../../shared/gateway-api/merging.ts";
import { present } from "../../../../shared/util/collections.ts";
import { durationMs } from "../../../../shared/util/duration.ts";
import type { FieldPath } from "../../../../shared/util/format.ts";
import { recordAt } from "../../../../shared/util/json.ts";
import { didYouMean, nearest } from "../../../../shared/util/spelling.ts";
import { badExpression, checkExpression, doubtsAbout, readsAuth } from "../../expressions/check.ts";
import { authFieldsOf } from "../../model/auth.ts";
import { secondsOf } from "../../output/limits.ts";
import type { PlanPolicy } from "../../policies/plan/policy.ts";
import { type Expression, expressionsIn, guardsIn, limitsOf } from "../../policies/rate-limit/policy.ts";

const NO_AUTH = "reads auth, which only an AuthPolicy sets, and there is none";

function negativeLimit(policy: KubeObject, field: FieldPath, count: Int64): Problem {
  const text = didYouMean(`${count} counts as 0, and refuses every request`, "to leave the rate out, for no limit");
  return fieldWarning(policy, field, "NegativeLimit", text);
}

export function reviewPlanPolicy({ object, plans }: PlanPolicy): Problem[] {
  return plans.flatMap(({ limits: { custom = [], ...periodic } = {} }, index) => {
    const counts = [
      ...Object.entries(periodic).map(([period, count]) => ({ field: [period], count })),
      ...custom.map(({ limit }, position) => ({ field: ["custom", position, "limit"], count: limit })),
    ];
    return counts.flatMap(({ field, count }) =>
      count < 0 ? negativeLimit(object, ["spec", "plans", index, "limits", ...field], count) : [],
    );
  });
}

/** Warns of a limit that reads `auth.filter.property`, where an AuthPolicy exports nearly that name, but none that very one. */
export function reviewIdentities(policy: Policy, exported: string[]): Problem[] {
  const { field } = bodyOf(recordAt(policy.object, ["spec"]));
  return limitsOf(policy.entries).flatMap((limit) =>
    authFieldsOf(limit).flatMap((path) => {
      const read = path.join(".");
      const meant = nearest(read, exported);
      const text = didYouMean(`no AuthPolicy exports ${read}, so the limit counts nothing`, meant);
      return meant ? fieldWarning(policy.object, [...field, "limits", limit.name], "AuthNotExported", text) : [];
    }),
  );
}

export function reviewLimitPolicy(policy: KubeObject, hasAuthPolicy: boolean): Problem[] {
  const spec = policySpec.safeParse(policy.spec).data;
  if (!spec) return [];
  const { body, field: bodyField } = bodyOf<PolicyBody>(spec);
  const reviewExpression = ({ text, role, field }: Expression): Problem[] => {
    const { value: tree, problem } = checkExpression(text, role);
    if (!tree) return [badExpression(policy, field, problem)];
    const doubts = doubtsAbout(tree, role).map((doubt) => fieldWarning(policy, field, "DoubtfulExpression", doubt));
    return hasAuthPolicy || !readsAuth(tree)
      ? doubts
      : [...doubts, fieldWarning(policy, field, "NoAuthPolicy", NO_AUTH)];
  };

  const inLimits = Object.entries(body.limits ?? {}).flatMap(([name, { rates = [], ...limit }]) => {
    const field = [...bodyField, "limits", name];
    return [
      ...expressionsIn(limit, field).flatMap(reviewExpression),
      rates.length === 0 && fieldWarning(policy, field, "NoRates", "has no rates, so it limits nothing"),
      ...rates.map(
        ({ limit: count }, index) => count < 0 && negativeLimit(policy, [...field, "rates", index, "limit"], count),
      ),
      ...rates.map(({ window }, index) => {
        const text = `Limitador counts in whole seconds, so ${window} becomes ${secondsOf(window)}s`;
        const isRounded = secondsOf(window) * 1000 !== durationMs(window);
        return isRounded && fieldWarning(policy, [...field, "rates", index, "window"], "WindowTooShort", text);
      }),
    ];
  });
  return present([...guardsIn(spec).flatMap(reviewExpression), ...inLimits]);
}
