import type { KubeObject } from "../api/object.ts";

/** Everything that one reconcile has read of one namespace. */
export interface Snapshot {
  /** The controllers whose CRDs are not installed. */
  missing: string[];
  /** Every object of the outputs' kind, other people's too. */
  outputs: KubeObject[];
  /** Undefined if their CRD is not installed. */
  policies: KubeObject[] | undefined;
  gateways: KubeObject[];
  /** By printed reference, what the policies name. */
  references: Map<string, KubeObject | undefined>;
}
