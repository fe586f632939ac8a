// A kind of policy that targets a Gateway or a listener, merges with no other, and gives each listener one object for
// another controller: its output. A kind says what an output holds. The rest of this folder is the same for all kinds.
import type { DesiredCondition, DesiredConditions } from "../api/conditions.ts";
import type { Kind } from "../api/kinds.ts";
import type { KubeObject, Ref } from "../api/object.ts";
import type { Parsed } from "../api/parse.ts";
import type { Problem } from "../api/problem.ts";
import type { Listener } from "../gateway-api/graph.ts";
import type { Settings } from "../runtime/settings.ts";
import type { JsonRecord } from "../util/json.ts";

export interface AcceptedPolicy<Spec> {
  object: KubeObject;
  spec: Spec;
  /** The object that `referenceOf` names. */
  referenced: KubeObject | undefined;
  /** By printed reference, all that the namespace's policies have asked for. */
  references: Map<string, KubeObject | undefined>;
}

export type Desired =
  | { action: "write"; spec: JsonRecord; labels?: Record<string, string> }
  /** The listener gets no output. One that it has is either left as it is, or deleted. */
  | { action: "keep" | "delete"; reason: string; problem?: Problem; isPolled?: boolean };

export interface KindStatus {
  Enforced: DesiredCondition;
  others?: DesiredConditions;
  fields?: JsonRecord;
  /** What else is wrong with the outputs. */
  problems?: Problem[];
}

/** How a policy fared, once the writes have been tried. */
export interface PolicyOutcome<Spec> extends AcceptedPolicy<Spec> {
  /** Those under its target, in order. `isOwn` is false for one that a policy on its section has taken. */
  listeners: { listener: Listener; isOwn: boolean; output: KubeObject | undefined }[];
  /** The outputs that it owns, by name. */
  outputs: KubeObject[];
  /** All those of the namespace. */
  neighbours: KubeObject[];
}

/** All that the watcher knows of a kind. */
export interface ListenerPolicyResources {
  /** The name of its function. */
  name: string;
  policyKind: Kind;
  outputKind: Kind;
  /** The kinds of the outputs' controller which a policy can name. */
  referencedKinds: Kind[];
}

export type ListenerPolicyKind<Spec = unknown> = ListenerPolicyResources & ListenerPolicyRules<Spec>;

export interface ListenerPolicyRules<Spec = unknown> {
  /** The controller that acts on the outputs, by the name that `MissingDependency` has for it. */
  operator: string;
  /** For a reference of another kind: the one object that it can be. */
  fixedReference?: Ref;
  /** Objects that cannot be watched. They are read only while a policy and a stored output call for them. */
  polled?: { kind: Kind; refsFor(policy: Pick<AcceptedPolicy<Spec>, "object" | "spec">, output: KubeObject): Ref[] };
  /** Whether the output of a renamed listener must stay until its successor is ready, and not only until that is stored. */
  mustOverlap?: boolean;
  /** The fields of the status that only an accepted policy has. */
  statusFields: string[];
  /** Whether the topology has an edge from a policy to each of its outputs. */
  drawsOwners?: boolean;
  /** What `sluice plan` takes for granted. */
  assumption: string;

  /** A spec, or the `Accepted` condition that rejects it. */
  read(policy: KubeObject): Parsed<Spec, DesiredCondition>;
  /** The one further object that a policy needs. */
  referenceOf(policy: KubeObject, spec: Spec): Ref | undefined;
  /** The `Accepted` condition of a policy whose reference does not exist, if that rejects it. */
  rejectDangling?(policy: KubeObject): DesiredCondition;
  desired(
    listener: Listener,
    policy: AcceptedPolicy<Spec>,
    stored: KubeObject | undefined,
    settings: Settings,
  ): Desired;
  /** The hostnames that an output is for. */
  hostnamesOf(output: KubeObject): unknown[];
  /** Set if the stored output cannot take this spec, so that it must be deleted and made again. */
  whyReplaced?(stored: KubeObject, spec: JsonRecord): string | undefined;
  status(outcome: PolicyOutcome<Spec>): KindStatus;
  /** An output's spec in a few lines, for the commands. */
  describe(spec: JsonRecord): string[];
}
