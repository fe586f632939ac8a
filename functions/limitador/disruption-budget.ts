import { kinds } from "../../shared/api/kinds.ts";
import { isControlledBy } from "../../shared/api/object.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { remove } from "../../shared/kube/writes.ts";
import { apply, ownedBy, type Server, selectorLabels } from "./server.ts";

export function writeDisruptionBudget({ limitador, spec, disruptionBudget: stored }: Server): Write | undefined {
  if (!spec.pdb) return stored && isControlledBy(stored, limitador) ? remove(stored) : undefined;
  const desired = {
    ...ownedBy(limitador, kinds.PodDisruptionBudget),
    spec: { ...spec.pdb, selector: { matchLabels: selectorLabels(limitador.metadata.name) } },
  };
  // The two fields exclude each other, so the unwanted one must go whoever set it.
  const unwanted = (["minAvailable", "maxUnavailable"] as const).filter((field) => spec.pdb?.[field] === undefined);
  return apply(
    stored,
    desired,
    unwanted.map((field) => ({ path: ["spec", field] })),
  );
}
