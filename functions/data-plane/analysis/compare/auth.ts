// Which requests get in that did not before, or the other way round, and which rule of the AuthConfig that is down to.

import { present } from "../../../../shared/util/collections.ts";
import { type Delta, deltasBetween } from "../../../../shared/util/deltas.ts";
import { fieldAt, listAt, recordAt, sameJson, stringifyJson } from "../../../../shared/util/json.ts";
import {
  AUTHENTICATION,
  AUTHORIZATION,
  authFieldsOf,
  exportOf,
  FILTERS,
  isWhenCheck,
  keyOf,
  rulesIn,
} from "../../model/auth.ts";
import type { AuthRule } from "../../model/config.ts";
import { isTierFilter } from "../../policies/plan/tier-filters.ts";
import { acceptedBy, canonicalValue, truthOfConditions } from "../proof/authorino.ts";
import { canonicalCel } from "../proof/cel.ts";
import { all, any, type Formula, keyOfFormula, not, TRUE } from "../proof/formula.ts";
import type { Meaning } from "../proof/meaning.ts";
import type { RequestSet } from "../proof/request-set.ts";
import { type Difference, lost } from "./differences.ts";

type Outcome = Pick<Difference, "change" | "isUncertain" | "example">;

export function authDifferences(was: Meaning, is: Meaning, requests: RequestSet): Difference[] {
  const before = was.auth;
  const after = is.auth;
  if (!before && !after) return [];
  /** For a check that let `passed` through before, and lets `passes` through now. */
  function lossOf(passed: Formula, passes: Formula, beside: Formula = TRUE): Outcome | undefined {
    const loss = requests.counterexample([not(passed), is.isAdmitted, beside], passes);
    return loss && { ...lost(!loss.isCertain), example: loss.request };
  }
  const gainBy = (passes: Formula): Outcome | undefined => {
    const gain = requests.find(was.isAdmitted, not(passes));
    return gain && { change: "gained", example: gain.request };
  };
  const changed = (): Outcome => ({ change: "changed", example: requests.find()?.request });
  const overall = (outcome: Outcome): Difference => ({ subject: "auth", before, after, ...outcome });

  if (!before?.rules || !after?.rules) {
    // A rule that is closed by a fault loses nothing when its policy starts to work.
    const loss = lossOf(was.isAdmitted, is.isAdmitted, before && !before.rules ? is.isOpen : TRUE);
    const outcome = loss ?? (before ? undefined : gainBy(is.isAdmitted));
    if (outcome || !before?.rules || after) return [overall(outcome ?? changed())];
  }

  const namesOf = ({ auth }: Meaning): unknown =>
    auth &&
    rulesIn(AUTHENTICATION, auth.rules)
      .map(({ name }) => name)
      .sort();
  const opening = lossOf(was.signsIn, is.signsIn);
  // Where one unknown takes the place of another, a gain is as uncertain as the loss.
  const closing = opening?.isUncertain ? undefined : gainBy(is.signsIn);
  const signIn = opening ?? closing;
  const ofAuthentication = signIn ?? (sameJson(namesOf(was), namesOf(is)) ? undefined : changed());

  const known = new Set([...was.authorization.values()].map(keyOfFormula));
  const passesNewChecks = all([...is.authorization.values()].filter((one) => !known.has(keyOfFormula(one))));
  const contentOf = (rule: AuthRule): string => {
    const { rules = [] } = (was.auth?.rules?.includes(rule) ? before : after) ?? {};
    // These formulas have the named patterns in them.
    const formulas = [truthOfConditions(listAt(rule.value, ["when"]), rules).holds, acceptedBy(rule, rules)];
    return [canonicalValue(rule.value), ...formulas.map(keyOfFormula)].join();
  };
  const ownRules = ({ auth, tiers }: Meaning): AuthRule[] =>
    (auth?.rules ?? []).filter((rule) => !isWhenCheck(rule) && (!isTierFilter(rule) || tiers.size === 0));
  const ofRules = deltasBetween(ownRules(was), ownRules(is), keyOf, contentOf).flatMap((delta): Difference | [] => {
    const { family = [] } = delta.before ?? delta.after ?? {};
    const as = (outcome: Outcome | undefined): Difference | [] =>
      outcome ? { subject: "authRule", ...delta, ...outcome } : [];
    if (sameJson(family, AUTHENTICATION)) return as(delta.before && delta.after && signIn && changed());
    if (!sameJson(family, AUTHORIZATION)) {
      const affected =
        isReliedOn(delta, was) && requests.find(is.isAdmitted, was.isChecked, whereItDiffers(delta, was, is));
      return as(affected ? { ...lost(true), example: affected.request } : changed());
    }
    const passed = (delta.before && was.authorization.get(delta.before)) ?? TRUE;
    const passes = (delta.after && is.authorization.get(delta.after)) ?? TRUE;
    const loss = lossOf(passed, passesNewChecks, all([was.signsIn, is.isChecked]));
    return as(loss ?? gainBy(passes));
  });
  // A check that the policy's new `when` skips is lost, even where nobody had to sign in.
  const skipped = !signIn && lossOf(was.isAdmitted, TRUE, not(is.isChecked));

  const ofTiers = deltasBetween(
    [...was.tiers.keys()],
    [...is.tiers.keys()],
    ({ tier }) => tier,
    ({ predicate }) => canonicalCel(predicate),
  ).map((delta): Difference => ({ subject: "tier", ...delta, ...changed() }));
  return [...present([skipped || ofAuthentication, opening && closing]).map(overall), ...ofRules, ...ofTiers];
}

/** If only its `when` has changed, a rule gives the same wherever that has the same value. */
function whereItDiffers({ before, after }: Delta<AuthRule>, was: Meaning, is: Meaning): Formula {
  const [old, fresh] = [before, after].map((rule) => canonicalValue({ ...recordAt(rule?.value, []), when: undefined }));
  if (!before || !after || old !== fresh) return TRUE;
  const runs = ({ value }: AuthRule, { auth }: Meaning): Formula =>
    truthOfConditions(listAt(value, ["when"]), auth?.rules ?? []).holds;
  const ran = runs(before, was);
  const runsNow = runs(after, is);
  return any([all([ran, not(runsNow)]), all([not(ran), runsNow])]);
}

/** Whether something that decides on a request reads what this rule gave. A backend may trust any header that Authorino sets. */
function isReliedOn({ before, after }: Delta<AuthRule>, { auth, limits }: Meaning): boolean {
  const rule = before ?? after;
  if (!rule) return false;
  if (rule.family[0] === "metadata") {
    const isReader = (other: AuthRule): boolean => other !== before && stringifyJson(other.value).includes(rule.name);
    return auth?.rules?.some(isReader) ?? false;
  }
  if (!sameJson(rule.family, FILTERS)) return before !== undefined && rule.family.at(-1) === "headers";
  // A limit whose filter is gone counts nothing, and is reported itself.
  if (!before || !after) return false;
  const sourceOf = ({ value }: AuthRule, property = ""): string => {
    const own = fieldAt(value, ["json", "properties", property]);
    return canonicalValue(own ? [own, fieldAt(value, ["when"]), fieldAt(value, ["cache"])] : value);
  };
  const read = limits.filter(({ isShadow }) => !isShadow).flatMap(authFieldsOf);
  const ofFilter = read.filter(([, filter]) => filter === exportOf(before).name);
  const properties = ofFilter.some(({ length }) => length > 2) ? ofFilter.filter(({ length }) => length > 2) : ofFilter;
  return properties.some(([, , property]) => sourceOf(before, property) !== sourceOf(after, property));
}
