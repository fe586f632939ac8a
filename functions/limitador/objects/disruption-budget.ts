import { kinds } from "../../../shared/api/kinds.ts";
import { isControlledBy } from "../../../shared/api/object.ts";
import { remove, type Write } from "../../../shared/kube/writes.ts";
import { apply, ownedBy, type Server, selectorLabels } from "../server.ts";

export function writeDisruptionBudget({ limitador, spec, disruptionBudget: stored }: Server): Write | undefined {
  if (!spec.pdb) return stored && isControlledBy(stored, limitador) ? remove(stored) : undefined;
  const desired = {
    ...ownedBy(limitador, kinds.PodDisruptionBudget),
    spec: { ...spec.pdb, selector: { matchLabels: selectorLabels(limitador.metadata.name) } },
  };
  // The two fields are mutually exclusive, so the unwanted one is claimed and removed, whoever set it.
  const unwanted = (["minAvailable", "maxUnavailable"] as const).filter((field) => spec.pdb?.[field] === undefined);
  const claims = unwanted.map((field) => ({ path: ["spec", field] }));
  return apply(stored, desired, claims);
}
