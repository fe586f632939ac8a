// What has changed on one gateway since its baseline, and whose edit caused it.

import type { HistoryItem } from "../../../shared/api/history.ts";
import {
  controllerOf,
  formatRef,
  type KubeObject,
  lastEditOf,
  lastEditorOf,
  timestamp,
} from "../../../shared/api/object.ts";
import { objectNode } from "../../../shared/gateway-api/attachment.ts";
import { groupBy, indexBy, present, unique } from "../../../shared/util/collections.ts";
import { deltasBetween } from "../../../shared/util/deltas.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { isAuth } from "../model/identity.ts";
import { effectivesOf } from "../translate/plan.ts";
import { type Baseline, isRecent } from "./record.ts";
import { CREDENTIALS, type MatchState, type Part, type State, UNPROTECTED_STATE } from "./states.ts";

const MOST_RULES = 20;

type Cause = Pick<HistoryItem, "object" | "isDeleted" | "manager">;
type RuleItem = Omit<HistoryItem, "time" | "rules" | "ruleCount"> & { rule: string };

/** Finds a policy or a route by its printed reference. */
export type Finder = (reference: string) => KubeObject | undefined;

export interface Sources {
  find: Finder;
  /** An edit before this time is too old to be the cause of a change. */
  since: number;
}

export interface Changes {
  items: HistoryItem[];
  baseline: Baseline;
  /** The matches that need fewer credentials than at the last look. */
  opened: (MatchState & { cause: string })[];
}

export function changesSince(earlier: Baseline, current: MatchState[], sources: Sources, now: Date): Changes {
  const time = timestamp(now);
  const keys = new Set(current.map(({ key }) => key));
  const byKey = indexBy(earlier, ({ key }) => key);
  const gone = earlier.filter(({ key }) => !keys.has(key));
  // A rule whose match was edited is still known by its name.
  const byRule = indexBy(
    gone.filter(({ goneAt }) => !goneAt),
    ({ rule }) => rule,
  );
  const items: RuleItem[] = [];
  const baseline: Baseline = [];
  const opened: Changes["opened"] = [];

  for (const match of current) {
    const { key, rule, state } = match;
    const seen = byKey.get(key) ?? byRule.get(rule);
    const was = seen?.state ?? UNPROTECTED_STATE;
    let loss = seen?.loss && rankOf(state.credentials) < rankOf(seen.loss.was) ? seen.loss : undefined;
    if (!sameJson(was, state)) {
      const own = differences(was, state).map((one) => ({
        ...one,
        rule,
        ...causeOf(one.subject, was, match, sources),
      }));
      items.push(...own);
      if (rankOf(state.credentials) < rankOf(was.credentials)) {
        const cause = describeCause(causeOf("auth", was, match, sources));
        loss = { time, was: loss?.was ?? was.credentials, cause };
        opened.push({ ...match, cause });
      }
    }
    if (state.parts.length > 0 || loss) baseline.push({ key, rule, state, loss });
  }

  const rules = new Set(current.map(({ rule }) => rule));
  for (const { key, rule, state, goneAt = time } of gone) {
    const object = objectNode(rule);
    const cause = editOf(object, sources.find(object));
    if (!rules.has(rule))
      for (const { subject, name, fields } of state.parts)
        items.push({ subject, change: "removed", name, before: describe(fields), rule, ...cause });
    // Another route may bring the match back without its policy, as after a rename.
    if (rankOf(state.credentials) > 0 && isRecent(goneAt, now))
      baseline.push({ key, rule, state: { ...state, parts: [] }, goneAt });
  }

  const alike = groupBy(items, ({ rule, ...item }) => JSON.stringify(item));
  const merged = [...alike.values()].flatMap((same) => {
    const names = unique(same.map(({ rule }) => rule));
    return same.slice(0, 1).map(({ rule, ...item }) => ({
      time,
      ...item,
      rules: names.slice(0, MOST_RULES),
      ruleCount: names.length,
    }));
  });
  return { items: merged, baseline, opened };
}

function rankOf(credentials: State["credentials"]): number {
  return CREDENTIALS.indexOf(credentials);
}

function differences(was: State, is: State): Omit<RuleItem, keyof Cause | "rule">[] {
  const deltas = deltasBetween(
    was.parts,
    is.parts,
    ({ name }) => name,
    ({ fields }) => fields,
  );
  const ofParts = deltas.flatMap(({ change, before, after }) =>
    present([after ?? before]).map(({ subject, name }) => ({
      subject,
      change,
      name,
      before: before && describe(before.fields, after?.fields),
      after: after && describe(after.fields, before?.fields),
    })),
  );
  const before = was.credentials;
  const after = is.credentials;
  const change = rankOf(after) < rankOf(before) ? "lost" : "gained";
  return before === after ? ofParts : [{ subject: "auth", change, name: "credentials", before, after }, ...ofParts];
}

const LONGEST_DESCRIPTION = 1000;

/** Without the fields that the other side has too. */
function describe(fields: Part["fields"], other: Part["fields"] = {}): string {
  const own = Object.entries(fields).filter(([field, text]) => other[field] !== text);
  const text = own.map((pair) => pair.join(": ")).join(", ") || "unset";
  return text.length > LONGEST_DESCRIPTION ? `${text.slice(0, LONGEST_DESCRIPTION)}...` : text;
}

/**
 * A policy that has been deleted, or else the last to be edited of the rule's route and its policies, old and new.
 * If that edit is too old, it is the policy whose part differs.
 */
function causeOf(
  subject: HistoryItem["subject"],
  was: State,
  { state, plan }: MatchState,
  { find, since }: Sources,
): Cause {
  const earlier = unique(was.parts.flatMap((part) => (part.subject === subject ? part.policy : [])));
  const deleted = earlier.find((reference) => !find(reference));
  if (deleted) return editOf(deleted, undefined);
  const policies = effectivesOf(plan)
    .filter((effective) => isAuth(effective) === (subject === "auth"))
    .flatMap(({ outcomes }) => outcomes.map(({ policy }) => policy.object));
  const candidates = present([
    ...policies.toReversed(),
    ...earlier.map(find),
    plan.tiers?.object,
    plan.path.route.object,
  ]);
  const last = candidates
    .map((object) => authorOf(object, find))
    .reduce((latest, object) => (lastEditOf(object) > lastEditOf(latest) ? object : latest));
  if (lastEditOf(last) >= since) return editOf(formatRef(last), last);
  // The API server records no time and no manager for an edit that only removes fields.
  const only = (one: State, other: State): Part[] =>
    one.parts.filter((part) => part.subject === subject && !other.parts.some((same) => sameJson(same, part)));
  const [differing] = [...only(state, was), ...only(was, state)];
  const policy = differing && find(differing.policy);
  return { object: formatRef(policy ? authorOf(policy, find) : last) };
}

/** The plan or login that Sluice has made this object from, or else the object. */
function authorOf(object: KubeObject, find: Finder): KubeObject {
  const owner = controllerOf(object);
  return (owner && find(`${owner.kind} ${object.metadata.namespace}/${owner.name}`)) ?? object;
}

function editOf(object: string, stored: KubeObject | undefined): Cause {
  return stored ? { object, manager: lastEditorOf(stored) } : { object, isDeleted: true };
}

export function describeCause({ object, isDeleted, manager }: Cause): string {
  return `${object} was ${isDeleted ? "deleted" : `written${manager ? ` by ${manager}` : ""}`}`;
}
