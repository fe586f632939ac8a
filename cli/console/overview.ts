// All that the console shows of one cluster, or of one set of files. A part that cannot be read says why, and hides no other.

import type { Decisions } from "../../functions/data-plane/inspect.ts";
import { decideFlags } from "../../functions/flags/inspect.ts";
import { type Release, readReleases } from "../../functions/gates/inspect.ts";
import { isReady } from "../../shared/api/conditions.ts";
import { formatRef } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { listenerId } from "../../shared/gateway-api/graph.ts";
import { decideCluster, decideNamespace, type ListenerDecisions } from "../../shared/listener-policies/inspect.ts";
import { present, unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { fieldAt, recordAt } from "../../shared/util/json.ts";
import { type Finding, locationOf } from "../manifests/findings.ts";
import { attentionOn, groupByType, type Item } from "../on-call/attention.ts";
import { type ClusterHistory, historyOf } from "../on-call/history.ts";
import { type FlagReport, flagReport } from "../output/flags.ts";
import { describeOutput } from "../output/listeners.ts";
import { TITLES } from "../output/status.ts";
import { allPolicies, LISTENER_POLICY_KINDS } from "../preview/policies.ts";
import type { Preview } from "../preview/preview.ts";
import { type Traffic, trafficOf } from "./traffic.ts";

export type Part<Value> = Parsed<Value, string>;

export interface Overview {
  /** The kubeconfig's context, or the paths of the files. */
  source: string;
  isCluster: boolean;
  readAt: string;
  attention: Part<AttentionGroup[]>;
  traffic: Part<Traffic>;
  releases: Part<Release[]>;
  /** Files have none. */
  history?: ClusterHistory;
  listeners: Part<ListenerView[]>;
  flags: Part<FlagReport[]>;
}

export type AttentionGroup = { title: string; severity: Finding["severity"]; items: Omit<Item, "type">[] };

/** One listener's Certificate or DNSRecord. */
export interface ListenerView {
  kind: string;
  listener: string;
  hostname: string;
  policy?: string;
  /** Undefined if it has no such object. */
  isReady?: boolean;
  state: string;
  details: string[];
}

/** With a `namespace`, only the parts that gateways share are read from the whole cluster. */
export async function overviewOf(
  source: string,
  preview: Preview,
  decisions: Promise<Decisions>,
  namespace?: string,
): Promise<Overview> {
  const { cluster, client, settings } = preview;
  const listenersOf = LISTENER_POLICY_KINDS.map(async (kind) =>
    namespace ? [await decideNamespace(kind, client, settings, namespace)] : decideCluster(kind, client, settings),
  );
  const [attention, traffic, releases, history, listeners, flags] = await Promise.all([
    partOf(cluster ? attentionOn(cluster, preview, decisions).then(byType) : Promise.resolve(findingsOf(preview))),
    partOf(Promise.all([decisions, allPolicies(client)]).then((both) => trafficOf(...both))),
    partOf(readReleases(preview, namespace).then(({ releases }) => releases)),
    cluster && historyOf(preview, namespace),
    partOf(Promise.all(listenersOf).then((all) => all.flat().flatMap(listenerViews))),
    partOf(decideFlags(client, settings, namespace).then((all) => all.map((one) => flagReport(one, settings)))),
  ]);
  const readAt = new Date().toISOString();
  return { source, isCluster: Boolean(cluster), readAt, attention, traffic, releases, history, listeners, flags };
}

function partOf<Value>(reading: Promise<Value>): Promise<Part<Value>> {
  return reading.then(
    (value) => ({ value }),
    (error) => ({ problem: messageOf(error) }),
  );
}

function byType(all: Item[]): AttentionGroup[] {
  return groupByType(all).map(({ type, items }) => ({
    title: TITLES[type],
    severity: type === "Note" ? "note" : ["Degraded", "NotChecked", "Paused"].includes(type) ? "warning" : "error",
    items,
  }));
}

function findingsOf({ findings }: Preview): AttentionGroup[] {
  const assumed = unique(findings.assumptions).map((message) => ({ message }));
  return [...findingGroups(findings.inOrder()), { title: "Assumed", severity: "note" as const, items: assumed }].filter(
    ({ items }) => items.length > 0,
  );
}

const FINDING_TITLES = [
  ["error", "Errors"],
  ["warning", "Warnings"],
  ["note", "Notes"],
] as const;

export function findingGroups(findings: Finding[]): AttentionGroup[] {
  return FINDING_TITLES.map(([severity, title]) => ({
    title,
    severity,
    items: findings.flatMap(({ file, line, message, ...one }) =>
      one.severity === severity ? { object: file && locationOf(file, line), message } : [],
    ),
  })).filter(({ items }) => items.length > 0);
}

function listenerViews({ kind, listeners }: ListenerDecisions): ListenerView[] {
  return listeners.flatMap((plan) => {
    const { listener, policy, stored } = plan;
    if (!policy && !stored) return [];
    const expiry = fieldAt(stored, ["status", "notAfter"]);
    return {
      kind: kind.outputKind.kind,
      listener: listenerId(listener),
      hostname: listener.hostname,
      policy: policy && formatRef(policy.object),
      isReady: stored && isReady(stored),
      state: describeOutput(plan, kind),
      details: present([
        ...(stored ? kind.describe(recordAt(stored, ["spec"])) : []),
        typeof expiry === "string" && `expires at ${expiry}`,
      ]),
    };
  });
}
