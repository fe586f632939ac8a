// The snapshot of one Limitador, and the names and labels that its objects share.

import type { Kind } from "../../shared/api/kinds.ts";
import type { Limit, LimitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { controllerReference, type KubeObject, type Ref } from "../../shared/api/object.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { fieldProblem, type Problem } from "../../shared/api/problem.ts";
import { LIMITADOR_APP_LABEL, RESOURCE_LABEL, serverName } from "../../shared/kuadrant/names.ts";
import type { FieldTakeover, PathElement } from "../../shared/kube/field-ownership.ts";
import type { Apply } from "../../shared/kube/writes.ts";
import type { Answer } from "./verification.ts";

export interface Snapshot {
  limitador: KubeObject;
  spec: Parsed<LimitadorSpec>;
  deployment: KubeObject | undefined;
  service: KubeObject | undefined;
  configMap: KubeObject | undefined;
  /** The limits in the ConfigMap, if someone else wrote its file. Sluice's own file is compared as text. */
  foreignLimits: Limit[] | undefined;
  volumeClaim: KubeObject | undefined;
  disruptionBudget: KubeObject | undefined;
  pods: KubeObject[];
  /** Why the Redis Secret cannot be used. */
  secretProblem: Problem | undefined;
  /** What the ready pods reported about their limits. Undefined if they were not queried. */
  answers?: Answer[];
}

/** A Limitador whose spec is valid. */
export type Server = Omit<Snapshot, "spec"> & { spec: LimitadorSpec };

/** The field manager has limitador-operator's name, so that a take-over inherits its fields and changes nothing. */
const MANAGER = "limitador-operator";

/** The field managers of limitador-operator up to v0.16, and of fields that predate server-side apply. */
const OLDER_MANAGERS = ["manager", "before-first-apply"];

export function nameProblem(limitador: Ref): Problem | undefined {
  const name = serverName(limitador.metadata.name);
  if (/^[a-z0-9-]{1,63}$/.test(name)) return undefined;
  const text = `"${name}" cannot name a Service, which takes 63 characters at most and no dot`;
  return fieldProblem(limitador, ["metadata", "name"], "InvalidName", text);
}

export function configMapName(limitadorName: string): string {
  return `limitador-limits-config-${limitadorName}`;
}

export function selectorLabels(limitadorName: string): Record<string, string> {
  return { ...LIMITADOR_APP_LABEL, [RESOURCE_LABEL]: limitadorName };
}

export function labelsOf({ metadata }: KubeObject): Record<string, string> {
  return {
    ...selectorLabels(metadata.name),
    "app.kubernetes.io/name": "limitador",
    "app.kubernetes.io/component": "limitador",
    "app.kubernetes.io/instance": metadata.name,
    "app.kubernetes.io/managed-by": MANAGER,
    "app.kubernetes.io/part-of": "kuadrant",
  };
}

export function portsOf({ listener }: LimitadorSpec): { http: number; grpc: number } {
  return { http: listener?.http?.port ?? 8080, grpc: listener?.grpc?.port ?? 8081 };
}

/** The kind and metadata of an object that a Limitador owns. */
export function ownedBy(limitador: KubeObject, kind: Kind, name = serverName(limitador.metadata.name)): KubeObject {
  const { namespace } = limitador.metadata;
  const ownerReferences = [controllerReference(limitador)];
  return { ...kind, metadata: { namespace, name, labels: labelsOf(limitador), ownerReferences } };
}

export function apply(observed: KubeObject | undefined, desired: KubeObject, takeovers?: FieldTakeover[]): Apply {
  return { action: "apply", manager: MANAGER, observed, desired, takeovers };
}

export function fromOlderManagers(path: PathElement[]): FieldTakeover {
  return { path, from: OLDER_MANAGERS };
}
