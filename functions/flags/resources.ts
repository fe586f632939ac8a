// The kinds and names of what this function reads and writes.
import { kinds } from "../../shared/api/kinds.ts";

export const FLAG_KINDS = [kinds.FeatureFlag, kinds.FeatureFlagSource, kinds.Flagd];

export const OUTPUT_KINDS = [
  kinds.ConfigMap,
  kinds.Deployment,
  kinds.Service,
  kinds.Ingress,
  kinds.HTTPRoute,
  kinds.NetworkPolicy,
  kinds.Role,
  kinds.RoleBinding,
];

/** The OpenFeature Operator touches only what has this label, so Sluice keeps it for the way back. */
export const MANAGED_LABEL = { "app.kubernetes.io/managed-by": "open-feature-operator" };

/** The name of the Role and the RoleBinding that let flagd read a namespace's FeatureFlags. */
export const ACCESS_NAME = "sluice-flags";
