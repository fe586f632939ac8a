// flagd's right to read the FeatureFlags of one namespace. It lists them all, so no Role can name single ones.
import { groupOf, kinds, pluralOf } from "../../shared/api/kinds.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { managed } from "./objects.ts";
import { ACCESS_NAME } from "./resources.ts";

/** For the service accounts of the namespace, or for those of every namespace if it is shared. */
export function accessObjects(namespace: string, isShared: boolean): KubeObject[] {
  const metadata = { namespace, name: ACCESS_NAME };
  const apiGroup = groupOf(kinds.Role);
  const resource = { apiGroups: [groupOf(kinds.FeatureFlag)], resources: [pluralOf(kinds.FeatureFlag)] };
  const group = isShared ? "system:serviceaccounts" : `system:serviceaccounts:${namespace}`;
  return [
    managed(kinds.Role, metadata, { rules: [{ ...resource, verbs: ["get", "list", "watch"] }] }),
    managed(kinds.RoleBinding, metadata, {
      roleRef: { apiGroup, kind: kinds.Role.kind, name: ACCESS_NAME },
      subjects: [{ apiGroup, kind: "Group", name: group }],
    }),
  ];
}
