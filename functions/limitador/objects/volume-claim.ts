import { milliValue, quantity } from "../../../shared/api/fields.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { formatRef, isControlledBy, isLivePod, type KubeObject } from "../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../shared/api/problem.ts";
import { create, remove, updateField, type Write } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { fieldAt, listAt } from "../../../shared/util/json.ts";
import { ownedBy, type Server } from "../server.ts";

const SIZE = ["spec", "resources", "requests", "storage"];
const FIELD = ["spec", "storage", "disk", "persistentVolumeClaim"];

interface VolumeClaimPlan {
  write?: Write;
  /** Settings that the existing claim cannot take. */
  problems: Problem[];
}

/** Creates or resizes the PersistentVolumeClaim. One of that name that the Limitador does not own is left unchanged. */
export function planVolumeClaim({ limitador, spec, volumeClaim: stored }: Server): VolumeClaimPlan {
  if (!spec.storage?.disk) return { problems: [] };
  const { resources, storageClassName, volumeName } = spec.storage.disk.persistentVolumeClaim ?? {};
  const size = String(resources?.requests ?? "1Gi");
  if (!stored) {
    const request = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: size } } };
    const claim = ownedBy(limitador, kinds.PersistentVolumeClaim);
    return { write: create({ ...claim, spec: { ...request, storageClassName, volumeName } }), problems: [] };
  }

  const storedSize = quantity.safeParse(fieldAt(stored, SIZE)).data ?? 0;
  const growth = resources ? milliValue(size) - milliValue(storedSize) : 0;
  const grows = growth > 0 && isControlledBy(stored, limitador);
  const differs = (field: string, text: string): Problem =>
    fieldWarning(limitador, [...FIELD, ...field.split(".")], "ClaimDiffers", text);
  const claim = formatRef(stored);
  const fixed = Object.entries({ storageClassName, volumeName }).filter(
    ([field, wanted]) => wanted !== undefined && wanted !== (fieldAt(stored, ["spec", field]) ?? ""),
  );
  const problems = present([
    growth < 0 && differs("resources.requests", `${claim} cannot shrink from ${storedSize}`),
    growth > 0 && !grows && differs("resources.requests", `${claim} is not this Limitador's to resize`),
    ...fixed.map(([field]) => differs(field, `cannot change on ${claim}`)),
  ]);
  return { write: grows ? updateField(stored, SIZE, size) : undefined, problems };
}

/** The claim holds the counters, so it is deleted only once nothing mounts it. A failed switch can then be undone. */
export function removeUnusedClaim(server: Server, deployment: KubeObject | undefined): Write | undefined {
  const { limitador, spec, volumeClaim, pods } = server;
  if (spec.storage?.disk || !volumeClaim || !isControlledBy(volumeClaim, limitador)) return undefined;
  const podSpecs = [
    fieldAt(deployment, ["spec", "template", "spec"]),
    ...pods.filter(isLivePod).map((pod) => pod.spec),
  ];
  return podSpecs.some((podSpec) => mountsClaim(podSpec, volumeClaim.metadata.name)) ? undefined : remove(volumeClaim);
}

export function mountsClaim(podSpec: unknown, name: string): boolean {
  return listAt(podSpec, ["volumes"]).some(
    (volume) => fieldAt(volume, ["persistentVolumeClaim", "claimName"]) === name,
  );
}
