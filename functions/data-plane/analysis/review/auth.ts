// What is wrong with AuthPolicies, for `sluice plan`. On a cluster, the API server and Authorino find most of this.

import { formatRef, type KubeObject } from "../../../../shared/api/object.ts";
import { INVALID } from "../../../../shared/api/parse.ts";
import { fieldProblem, fieldWarning, type Problem } from "../../../../shared/api/problem.ts";
import type { EffectivePolicy, Policy } from "../../../../shared/gateway-api/merging.ts";
import { indexBy, present } from "../../../../shared/util/collections.ts";
import type { FieldPath } from "../../../../shared/util/format.ts";
import { fieldAt, isRecord, listAt, recordAt } from "../../../../shared/util/json.ts";
import { CEL_FIELDS, refusalByAuthorino } from "../../expressions/authorino.ts";
import { badExpression, checkExpression, doubtsAbout, readsAuth } from "../../expressions/check.ts";
import { AUTHENTICATION, exportOf, FILTERS, isAnonymous, methodsOf, rulesIn } from "../../model/auth.ts";
import { isAuth } from "../../model/identity.ts";
import { CONDITION_LISTS, type RuleEntry, rulesAmong, whenAmong } from "../../policies/auth/policy.ts";
import { ENDPOINTS } from "../../policies/auth/secrets.ts";
import { effectivesOf, type PathPlan } from "../../translate/plan.ts";

export function reviewAuthPolicy({ object, entries }: Policy): Problem[] {
  const when = whenAmong(entries);
  const inWhen = (when?.predicates ?? []).flatMap((text, index) => {
    const field = [...(when?.field ?? []), index, "predicate"];
    const { value: tree, problem } = checkExpression(text, "predicate");
    if (!tree) return badExpression(object, field, problem);
    const tooEarly = readsAuth(tree) && "auth is empty until Authorino has been asked, so every request gets a 500";
    const doubts = present([tooEarly, ...doubtsAbout(tree, "predicate")]);
    return doubts.map((doubt) => fieldWarning(object, field, "DoubtfulExpression", doubt));
  });
  const inRules = rulesAmong(entries).flatMap((rule) => [
    ...refusalsOf(rule),
    ...badExpressionsIn(object, rule.value, rule.field),
  ]);
  return [...inWhen, ...inRules];
}

/** The AuthConfig's CRD is stricter than the AuthPolicy's. */
function refusalsOf(rule: RuleEntry): Problem[] {
  const { source, family, value, field } = rule;
  const refuse = (path: FieldPath, text: string): Problem =>
    fieldProblem(source, [...field, ...path], INVALID, `${text}, or the API server refuses its AuthConfig`);
  const among = (path: string[], fields: string[], least: number, most: number): Problem | false => {
    const count = fields.filter((name) => fieldAt(value, [...path, name]) !== undefined).length;
    const text = `needs ${least === most ? "exactly" : least > 0 ? "at least" : "at most"} one of ${fields.join(", ")}`;
    return fieldAt(value, path) !== undefined && (count < least || count > most) && refuse(path, text);
  };
  const methods = methodsOf(rule);
  const items = family[0] === "callbacks" ? [] : CONDITION_LISTS;
  const formsOf = (item: unknown): unknown[] =>
    [["patternRef"], ["predicate"], ["selector", "operator"], ["all"], ["any"]].filter((form) =>
      form.every((name) => fieldAt(item, [name])),
    );
  return present([
    methods &&
      methods.length !== 1 &&
      refuse([], `needs exactly one method, and has ${methods.join(" and ") || "none"}`),
    ...[[], ...ENDPOINTS].map((path) => {
      const at = [...path, "credentials"];
      return among(at, Object.keys(recordAt(value, at)), 0, 1);
    }),
    ...ENDPOINTS.flatMap((path) => [
      among(path, ["url", "urlExpression"], 1, 1),
      among(path, ["body", "bodyParameters"], 0, 1),
    ]),
    among(["opa"], ["rego", "externalPolicy"], 1, 1),
    family[0] === "authentication" && among(["plain"], ["selector", "expression"], 1, 1),
    among(["kubernetesSubjectAccessReview"], ["user", "groups", "authorizationGroups"], 1, 3),
    ...items.flatMap((path) =>
      listAt(value, path).map(
        (item, index) =>
          formsOf(item).length !== 1 &&
          refuse([...path, index], "needs exactly one of patternRef, predicate, all, any, or selector with operator"),
      ),
    ),
  ]);
}

/** These are warnings, since Authorino's CEL may take what this check does not know. */
function badExpressionsIn(policy: KubeObject, value: unknown, field: FieldPath): Problem[] {
  if (typeof value === "string") {
    const refusal = CEL_FIELDS.includes(String(field.at(-1))) && refusalByAuthorino(value);
    return refusal ? [{ ...badExpression(policy, field, refusal), severity: "warning" }] : [];
  }
  const children = Array.isArray(value) ? [...value.entries()] : isRecord(value) ? Object.entries(value) : [];
  const isCode = (key: PropertyKey): boolean => !["value", "matchLabels", "extraParams"].includes(String(key));
  return children.flatMap(([key, child]) => (isCode(key) ? badExpressionsIn(policy, child, [...field, key]) : []));
}

/** Finds the policies that undo what a less specific one demands. Only atomic `overrides` rule that out. */
export function reviewOpenings(paths: PathPlan[], denials: Set<KubeObject>): Problem[] {
  const problems = paths
    .flatMap(effectivesOf)
    .filter(isAuth)
    .flatMap((one) => openingsIn(one, denials));
  return [...indexBy(problems, ({ object, message }) => formatRef(object) + message).values()];
}

function openingsIn({ entries, outcomes, isMerged }: EffectivePolicy, denials: Set<KubeObject>): Problem[] {
  const policies = outcomes.map(({ policy }) => policy);
  const wider = policies.filter(({ target }) => target !== policies.at(-1)?.target);
  const guard = wider.findLast(({ entries }) => entries.some(({ demands }) => demands));
  if (!guard || denials.has(guard.object) || !isMerged || policies.some(({ problem }) => problem)) return [];
  const narrower = policies.slice(policies.indexOf(guard) + 1).filter(({ target }) => target !== guard.target);
  const isNarrower = ({ source }: { source: KubeObject }): boolean => narrower.some(({ object }) => object === source);
  // A public rule within a route is a usual wish, and a policy that says `anonymous` is no slip.
  const isMeantToBePublic =
    guard.targetRef.kind !== "Gateway" || narrower.every(({ targetRef }) => targetRef.kind === "Gateway");
  const warn = (source: KubeObject, field: FieldPath, how: string): Problem => {
    const text = `can switch off the authentication of ${formatRef(guard.object)}: ${how}. Only atomic overrides prevent that`;
    return fieldWarning(source, field, "GatewayAuthSwitchedOff", text);
  };

  const when = whenAmong(entries.values());
  const authentication = rulesIn(AUTHENTICATION, rulesAmong(entries.values()));
  const added = authentication.filter(isNarrower).flatMap((rule) => {
    if (isAnonymous(rule)) return isMeantToBePublic ? [] : warn(rule.source, rule.field, "this rule lets everybody in");
    return guard.overrides ? warn(rule.source, rule.field, "a request that passes this rule needs no other") : [];
  });
  const replacing = authentication.length === 0 && [...entries.values()].every(isNarrower) && policies.at(-1);
  return present([
    when && isNarrower(when) && warn(when.source, when.field, "a request for which this is false passes unchecked"),
    ...added,
    replacing && warn(replacing.object, ["spec"], "it replaces that policy, and has no authentication rule"),
  ]);
}

/** What a policy's success filters give the limits to read, such as `auth.identity` and `auth.identity.user`. */
export function exportedNames({ entries }: Policy): string[] {
  return rulesIn(FILTERS, rulesAmong(entries))
    .map(exportOf)
    .flatMap(({ name, properties = [] }) => [
      `auth.${name}`,
      ...properties.map((property) => `auth.${name}.${property}`),
    ]);
}
