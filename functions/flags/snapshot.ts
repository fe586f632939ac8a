import type { KubeObject } from "../../shared/api/object.ts";

export interface Snapshot {
  namespace: string;
  /** Those in the namespace that have the managed label. */
  outputs: KubeObject[];
  /** These two hold the objects of every namespace if any namespace is shared. */
  flags: KubeObject[];
  sources: KubeObject[];
  /** The Flagds. */
  servers: KubeObject[];
  /** Only their metadata. */
  pods: KubeObject[];
  /** Whether the Gateway API is installed. */
  hasRoutes: boolean;
}
