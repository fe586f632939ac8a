// The labels that TelemetryPolicies add to every call that a gateway's wasm module makes.
import * as z from "zod";
import { telemetryPolicySpec } from "../../../shared/api/kuadrant/extension-policies.ts";
import { ageKey, formatRef, isTerminating, type KubeObject } from "../../../shared/api/object.ts";
import { parseObject } from "../../../shared/api/parse.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import { namedTarget, objectNode } from "../../../shared/gateway-api/attachment.ts";
import { type Gateway, type NodeId, nodeId } from "../../../shared/gateway-api/graph.ts";
import type { Cache } from "../../../shared/kube/cache.ts";
import { sortBy, sumOf } from "../../../shared/util/collections.ts";
import { formatField } from "../../../shared/util/format.ts";
import { ownField, recordAt } from "../../../shared/util/json.ts";
import { authActionIn } from "../auth/actions.ts";
import { badExpression, checkExpression, endingComment } from "../expressions/check.ts";
import { presenceTests } from "../expressions/presence.ts";
import type { PathPlan } from "../planning/path-plan.ts";
import { bytesOfSet, encodedBytes, LARGEST_SETS_BYTES } from "../planning/sizes.ts";
import type { KindPlan } from "../policy-kind.ts";
import type { Snapshot } from "../snapshot.ts";
import type { ActionSet } from "../wasm/config.ts";

export const LABEL_PREFIX = "metrics.labels.";
const LABELS_FIELD = ["spec", "metrics", "default", "labels"];

/** Labels have this much room even in an object that its action sets fill. */
const RESERVED_BYTES = 4000;

export interface TelemetryPolicy {
  object: KubeObject;
  gateway: NodeId;
  /** Expressions by name. */
  labels: Map<string, string>;
  faults: Problem[];
  /** By name, the labels that fail for every request that has not been authenticated. */
  needingAuth: Map<string, Problem>;
}

export interface Telemetry {
  /** Undefined if there are no labels. */
  requestData?: Record<string, string>;
  /** Oldest first. */
  policies: TelemetryPolicy[];
  /** The policy that sets each label. */
  owners: Map<string, TelemetryPolicy>;
  /** Set if the gateway does not get the labels that are asked for. */
  tooLarge?: Problem;
}

const NO_TELEMETRY: Telemetry = { policies: [], owners: new Map() };

const policySchema = z.object({ spec: telemetryPolicySpec });

export function readTelemetryPolicy(object: KubeObject): TelemetryPolicy {
  const { problem } = parseObject(policySchema, object);
  const labels = new Map(Object.entries(recordAt(object, LABELS_FIELD)).map(([name, text]) => [name, String(text)]));
  const policy: TelemetryPolicy = {
    object,
    gateway: objectNode(namedTarget(object) ?? ""),
    labels,
    faults: [],
    needingAuth: new Map(),
  };
  if (problem) return { ...policy, faults: [problem] };
  for (const [name, text] of labels) {
    const field = [...LABELS_FIELD, name];
    // A label goes into the call to Authorino too. One that cannot be evaluated fails that call, or keeps it waiting.
    const { value: tree, problem } = checkExpression(text, "label");
    if (!tree) policy.faults.push(badExpression(object, field, problem));
    else if (!text.includes("responseBodyJSON(") && presenceTests([], [tree])?.includes("auth != null")) {
      const message = `${formatRef(object)} ${formatField(field)} reads auth, so a limit that is checked before auth, or without it, counts nothing`;
      policy.needingAuth.set(name, newProblem(object, "LabelNeedsAuth", message, { field }));
    }
  }
  return policy;
}

type WasmObject = { sets: ActionSet[]; stored: Record<string, string>; isText: boolean };

export function planTelemetry(
  { object }: Gateway,
  { sets, stored, isText }: WasmObject,
  { snapshot, cache }: { snapshot: Snapshot; cache: Cache },
): Telemetry {
  const all = snapshot.telemetryPolicies.map((policy) => cache.memo(readTelemetryPolicy, policy));
  const own = all.filter((policy) => policy.gateway === nodeId(object) && !isTerminating(policy.object));
  if (own.length === 0) return NO_TELEMETRY;
  const policies = sortBy(own, (policy) => ageKey(policy.object));
  const wanted = cache.memo(labelsOf, object, policies, stored);

  const room = LARGEST_SETS_BYTES + RESERVED_BYTES - sumOf(sets, (set) => cache.memo(bytesOfSet, set, isText, cache));
  const fits = ({ requestData = {} }: Telemetry): boolean => encodedBytes(requestData, isText) <= room;
  if (fits(wanted)) return wanted;
  const message = `the labels on ${formatRef(object)} would be over the ${Math.max(0, room)} bytes that its action sets leave`;
  const lastGood = { ...wanted, requestData: soundLabels(stored), tooLarge: newProblem(object, TOO_LARGE, message) };
  return fits(lastGood) ? lastGood : { ...lastGood, requestData: undefined };
}

/** The gateway is the key for the cache. */
function labelsOf(_gateway: KubeObject, policies: TelemetryPolicy[], stored: Record<string, string>): Telemetry {
  // The stored labels do not say whose they are. So while any policy is faulty, those that no other policy sets all stay.
  const lastGood = policies.some(({ faults }) => faults.length > 0) ? soundLabels(stored) : undefined;
  const requestData = { ...lastGood };
  const owners = new Map<string, TelemetryPolicy>();
  for (const policy of policies) {
    for (const [name, text] of policy.labels) {
      const expression = policy.faults.length > 0 ? ownField(lastGood, LABEL_PREFIX + name) : endingComment(text);
      if (owners.has(name) || !expression) continue;
      owners.set(name, policy);
      requestData[LABEL_PREFIX + name] = expression;
    }
  }
  return { policies, owners, requestData: Object.keys(requestData).length > 0 ? requestData : undefined };
}

/** The module gives up a call to Limitador if one label fails. This finds a label that fails for all of a kind's calls. */
export function failingLabel(
  telemetry: Telemetry | undefined,
  path: PathPlan,
  { effective, actions: [first] }: KindPlan,
): Problem | undefined {
  if (!telemetry?.requestData || !first) return undefined;
  const auth = authActionIn(path);
  // Shadow actions are joined into the path's last ones, so they always follow auth.
  if (auth && (effective?.ifEnforced || path.actions.indexOf(auth) <= path.actions.indexOf(first))) return undefined;
  return Array.from(telemetry.owners, ([name, { needingAuth }]) => needingAuth.get(name)).find(Boolean);
}

/** kuadrant-operator stores any label, even one that lets requests past auth. */
function soundLabels(stored: Record<string, string>): Record<string, string> | undefined {
  const sound = Object.entries(stored).filter(([, text]) => checkExpression(text, "label").value);
  return sound.length > 0 ? Object.fromEntries(sound) : undefined;
}
