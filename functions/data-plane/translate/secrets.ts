// Authorino sends a Secret wherever a rule says. So a policy outside the Kuadrant's namespace needs a grant to name one.

import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject, refTo } from "../../../shared/api/object.ts";
import { fieldProblem, type Problem } from "../../../shared/api/problem.ts";
import { grantFor, mayRefer } from "../../../shared/gateway-api/grants.ts";
import { fieldAt, sameJson } from "../../../shared/util/json.ts";
import { isUnnamed, locatorOf } from "../model/identity.ts";
import { comparableSpec, specOf } from "../output/auth-configs.ts";
import type { StoredGateway } from "../output/stored-gateway.ts";
import type { RuleEntry } from "../policies/auth/policy.ts";

export interface Ungranted {
  problem: Problem;
  /** Whether an AuthConfig of the same policy sends the Secret to the same place already. It then stays. */
  isStored: boolean;
}

/** `home` is the Kuadrant's namespace. The function that it returns remembers its answers. */
export function grantChecker(
  home: string,
  grants: KubeObject[],
  stored: StoredGateway,
): (rule: RuleEntry) => Ungranted[] {
  const known = new Map<RuleEntry, Ungranted[]>();
  const check = (rule: RuleEntry): Ungranted[] =>
    rule.secrets.flatMap(({ name, field }) => {
      const { source } = rule;
      const secret = refTo(kinds.Secret, home, name);
      if (mayRefer(source, secret, grants)) return [];
      const text = `no ReferenceGrant lets it use ${formatRef(secret)}. This one would: ${grantFor(source, secret)}`;
      const problem = fieldProblem(source, [...rule.field, ...field], "RefNotPermitted", text);
      const method = [...rule.family, rule.name, ...field.slice(0, 1)];
      const wanted = fieldAt(comparableSpec(specOf([rule])), method);
      const isStored = authConfigsOf(source, stored).some(
        ({ spec }) => fieldAt(spec, method) && sameJson(fieldAt(comparableSpec(spec), method), wanted),
      );
      return { problem: { ...problem, message: `${formatRef(source)} ${problem.message}` }, isStored };
    });

  return (rule) => {
    if (rule.secrets.length === 0) return [];
    const found = known.get(rule) ?? check(rule);
    known.set(rule, found);
    return found;
  };
}

/** Where the gateway's stored rules do not name their policies, or are gone, any of its AuthConfigs may be this policy's. */
function authConfigsOf(policy: KubeObject, { authConfigs, authByName }: StoredGateway): KubeObject[] {
  const mayBe = (source: KubeObject): boolean => isUnnamed(source) || locatorOf(source) === locatorOf(policy);
  return [...authConfigs].flatMap(([name, authConfig]) =>
    authByName.size === 0 || authByName.get(name)?.sources.some(mayBe) ? authConfig : [],
  );
}
