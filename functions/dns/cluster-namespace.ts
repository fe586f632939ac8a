import { kinds } from "../../shared/api/kinds.ts";
import { refTo } from "../../shared/api/object.ts";

/** Its uid stands for the cluster in load-balanced names. */
export const CLUSTER_NAMESPACE = refTo(kinds.Namespace, undefined, "kube-system");
