// Reads an object's name as kubectl does.
import { type Kind, kinds, pluralOf } from "../../shared/api/kinds.ts";
import { type Ref, refTo } from "../../shared/api/object.ts";

/** Kinds with their short names. */
export type NamedKinds = [Kind, ...shortNames: string[]][];

export const NAMED_POLICIES: NamedKinds = [
  [kinds.RateLimitPolicy, "rlp"],
  [kinds.TokenRateLimitPolicy, "trlp"],
  [kinds.AuthPolicy],
  [kinds.OIDCPolicy],
  [kinds.PlanPolicy],
  [kinds.TelemetryPolicy],
  [kinds.TLSPolicy],
  [kinds.DNSPolicy],
];

export const NAMED_WORKLOADS: NamedKinds = [
  [kinds.Pod, "po"],
  [kinds.Deployment, "deploy"],
  [kinds.StatefulSet, "sts"],
  [kinds.DaemonSet, "ds"],
  [kinds.ReplicaSet, "rs"],
  [kinds.Rollout],
];

/** `KIND/NAME` or `KIND NAME`, where the name can have its namespace in front. */
export function parseObjectName(text: string, among: NamedKinds): Ref | undefined {
  const [, type = "", namespace, name = ""] = /^([a-z]+)[\w.]*[/ ](?:([^/]+)\/)?([^/]+)$/i.exec(text) ?? [];
  const [kind] =
    among.find(([kind, ...shortNames]) =>
      [kind.kind.toLowerCase(), pluralOf(kind), ...shortNames].includes(type.toLowerCase()),
    ) ?? [];
  return kind && refTo(kind, namespace, name);
}

/** Throws if the text is no such name. `namespace` is for a name that gives none. */
export function refNamed(text: string, among: NamedKinds, namespace: string): Ref {
  const named = parseObjectName(text, among);
  if (!named) throw new Error(`${JSON.stringify(text)} is not KIND/NAME for one of ${listKinds(among)}`);
  return refTo(named, named.metadata.namespace ?? namespace, named.metadata.name);
}

export function isAmong(object: Kind, among: NamedKinds): boolean {
  return among.some(([{ kind }]) => kind === object.kind);
}

export function listKinds(among: NamedKinds): string {
  return among.map(([{ kind }]) => kind.toLowerCase()).join(", ");
}
