// What needs attention on one cluster, from what is stored there.

import { type Decisions, lostAuthIn, readChanges, ruleIdOf, ruleStates } from "../../functions/data-plane/inspect.ts";
import { decideFlags, type ObjectPlan } from "../../functions/flags/inspect.ts";
import { allGatedPods, describeWait, readReleases, waitsOf } from "../../functions/gates/inspect.ts";
import { unusedFields } from "../../functions/kuadrant/inspect.ts";
import { fetchErrorOf } from "../../functions/metrics/inspect.ts";
import { conditionOf, conditionsOf, isStatusCurrent } from "../../shared/api/conditions.ts";
import { namespaceIn } from "../../shared/api/history.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, isTerminating, type KubeObject, lastEditOf } from "../../shared/api/object.ts";
import { OLD_OPERATORS, operatorNamespaces, runningOperator } from "../../shared/engine/old-operators.ts";
import { isReconciled } from "../../shared/kuadrant/mode.ts";
import { isPaused, PAUSED } from "../../shared/kuadrant/pause.ts";
import { listKinds, type Reader } from "../../shared/kube/client.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { groupBy, present, unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { count, describeStatus } from "../output/wording.ts";
import { allPolicies } from "../preview/policies.ts";
import { Preview } from "../preview/preview.ts";
import { whyNotRunning } from "./liveness.ts";
import { standingOf } from "./standing.ts";

/** In the order in which they are printed. */
const ITEM_TYPES = [
  "NotChecked",
  "NotRunning",
  "Paused",
  "NotReady",
  "AuthenticationLost",
  "GatewayFrozen",
  "NotEnforced",
  "Degraded",
  "StoredDiffers",
  "PodsHeld",
  "ReleaseFailed",
  "MetricFailing",
  "FlagsNotAccepted",
  "Note",
] as const;

/** It is also the shape of `-o json`. Every type but `Note` needs attention. */
export interface Item {
  type: (typeof ITEM_TYPES)[number];
  object?: string;
  message: string;
  /** For how long it has been so, if that is recorded. */
  seconds?: number;
  advice?: string[];
}

export function groupByType(items: Item[]): { type: Item["type"]; items: Item[] }[] {
  const groups = ITEM_TYPES.map((type) => ({ type, items: items.filter((item) => item.type === type) }));
  return groups.filter((group) => group.items.length > 0);
}

/** A check that cannot be made is an item too, and stops no other. Throws if none can be made. */
export async function attentionOn(
  cluster: Reader,
  preview = new Preview(cluster),
  decisions = preview.decisions(),
): Promise<Item[]> {
  const listed = async (...some: Kind[]): Promise<KubeObject[]> =>
    (await listKinds(preview.client, some)).filter((object) => !isTerminating(object));
  const since = (time: number): number | undefined =>
    time ? Math.max(0, Math.round((preview.now.getTime() - time) / 1000)) : undefined;
  const found = await Promise.allSettled([
    whyNotRunning(cluster).then((message): Item[] => (message ? [{ type: "NotRunning", message }] : [])),
    oldOperators(cluster),
    listed(kinds.Kuadrant, kinds.Limitador).then((all) => all.flatMap((one) => installationItems(one, since))),
    allPolicies(preview.client).then((all) => all.flatMap((one) => policyItems(one, since))),
    decisions.then(gatewayItems),
    lostAuthItems(preview, since),
    releaseItems(preview, since),
    listed(kinds.KeptnMetric).then((all) => all.flatMap(metricItems)),
    podItems(preview, since),
    decideFlags(preview.client, preview.settings).then((all) => all.flatMap(flagItems)),
  ]);
  const failures = unique(found.flatMap((result) => (result.status === "rejected" ? messageOf(result.reason) : [])));
  if (found.every(({ status }) => status === "rejected")) throw new Error(failures[0]);
  return [
    ...failures.map((message): Item => ({ type: "NotChecked", message })),
    ...found.flatMap((result) => (result.status === "fulfilled" ? result.value : [])),
  ];
}

/** The seconds since a time in epoch milliseconds. */
type Since = (time: number) => number | undefined;

const transitionOf = (object: KubeObject, type: string): number =>
  Date.parse(conditionOf(object, type)?.lastTransitionTime ?? "");

async function oldOperators(cluster: Reader): Promise<Item[]> {
  const running = await Promise.all(
    Object.entries(OLD_OPERATORS).map(([name, lease]) =>
      runningOperator(cluster, name, lease, operatorNamespaces(readSettings(process.env))),
    ),
  );
  return present(running).map((message) => ({ type: "Note", message: `${message}. Sluice leaves its work to it` }));
}

function installationItems(server: KubeObject, since: Since): Item[] {
  const object = formatRef(server);
  const notes = unusedFields(server).map(({ message }): Item => ({ type: "Note", object, message }));
  if (isPaused(server)) {
    const message = `nothing is written for it until its annotation ${PAUSED} is removed`;
    return [{ type: "Paused", object, message, seconds: since(transitionOf(server, "Paused")) }, ...notes];
  }
  if (!isStatusCurrent(server)) {
    return [
      {
        type: "NotReady",
        object,
        message: "its last edit has not been reconciled",
        seconds: since(lastEditOf(server)),
      },
      ...notes,
    ];
  }
  const failing = conditionsOf(server).find(
    ({ type, status }) => status !== "True" && ["Ready", "LimitsLoaded"].includes(type),
  );
  if (!failing) return notes;
  return [
    { type: "NotReady", object, message: failing.message ?? "", seconds: since(transitionOf(server, failing.type)) },
    ...notes,
  ];
}

function policyItems(policy: KubeObject, since: Since): Item[] {
  const standing = standingOf(policy);
  if (standing === "enforced") return [];
  const type = ({ shadow: "Note", degraded: "Degraded", notEnforced: "NotEnforced" } as const)[standing];
  const failing = conditionsOf(policy).find(({ status }) => status !== "True");
  const seconds = since(isReconciled(policy) ? transitionOf(policy, failing?.type ?? "") : lastEditOf(policy));
  return [{ type, object: formatRef(policy), message: describeStatus(policy), seconds }];
}

async function lostAuthItems({ client, settings, now }: Preview, since: Since): Promise<Item[]> {
  const baselines = (await readChanges(client, settings))?.baselines.values() ?? [];
  return lostAuthIn(baselines, now).map(({ rule, time, cause, credentials }) => ({
    type: "AuthenticationLost",
    object: rule,
    message: `credentials are now ${credentials}, since ${cause}`,
    seconds: since(Date.parse(time)),
    advice: [`sluice history -n ${namespaceIn(rule)}`],
  }));
}

async function releaseItems(preview: Preview, since: Since): Promise<Item[]> {
  const { releases } = await readReleases(preview);
  return releases.flatMap(({ hasFailedLate, object, message, phases, endTime = "", commands }): Item | [] => {
    if (!hasFailedLate) return [];
    const failed = phases.flatMap(({ checks }) => checks).filter(({ result }) => result === "Failed");
    const fallback = `these checks failed: ${failed.map(({ definition }) => definition).join(", ")}`;
    const seconds = since(Date.parse(endTime));
    return {
      type: "ReleaseFailed",
      object,
      message: message?.replace(/^\S+ \S+ /, "") ?? fallback,
      seconds,
      advice: commands,
    };
  });
}

function metricItems(metric: KubeObject): Item[] {
  const message = fetchErrorOf(metric);
  return message ? [{ type: "MetricFailing", object: formatRef(metric), message }] : [];
}

function flagItems({ object, problems }: ObjectPlan): Item[] {
  const stored = conditionOf(object, "Accepted");
  const message =
    problems.map((problem) => problem.message).join("; ") || (stored?.status === "False" && stored.message);
  return message ? [{ type: "FlagsNotAccepted", object: formatRef(object), message }] : [];
}

function gatewayItems(decisions: Decisions): Item[] {
  const drifting = groupBy(
    ruleStates(decisions).filter(({ differences }) => differences.length > 0),
    ({ plan }) => plan,
  );
  return decisions.views.flatMap(({ plan }): Item[] => {
    const { gateway, frozen } = plan;
    const object = formatRef(gateway.object);
    if (frozen)
      return [{ type: "GatewayFrozen", object, message: frozen.message.replace(`${object} is frozen: `, "") }];
    const rules = unique((drifting.get(plan) ?? []).map(({ pathPlan }) => ruleIdOf(pathPlan.path)));
    const message = `${count(rules, "rule")}, such as ${rules[0]}`;
    return rules.length > 0
      ? [{ type: "StoredDiffers", object, message, advice: [`sluice explain gateway/${gateway.name}`] }]
      : [];
  });
}

async function podItems(preview: Preview, since: Since): Promise<Item[]> {
  const items: Item[] = [];
  const ageOf = (pods: KubeObject[]): number | undefined =>
    since(Date.parse(pods[0]?.metadata.creationTimestamp ?? ""));
  for (const [namespace, pods] of groupBy(await allGatedPods(preview), ({ metadata }) => metadata.namespace)) {
    const groups = await waitsOf(preview, pods);
    for (const { workloadName, version, pods: own, wait, advice } of groups) {
      const message = `${count(own, "pod")} of version ${version}: ${describeWait(wait)}`;
      items.push({
        type: "PodsHeld",
        object: `KeptnWorkload ${namespace}/${workloadName}`,
        message,
        seconds: ageOf(own),
        advice,
      });
    }
    const grouped = new Set(groups.flatMap((group) => group.pods));
    for (const pod of pods.filter((one) => !grouped.has(one))) {
      items.push({
        type: "PodsHeld",
        object: formatRef(pod),
        message: describeWait({ reason: "NoWorkload" }),
        seconds: ageOf([pod]),
      });
    }
  }
  return items.sort((left, right) => (right.seconds ?? 0) - (left.seconds ?? 0));
}
