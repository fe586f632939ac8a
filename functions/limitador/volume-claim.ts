import * as z from "zod";
import { milliValue, quantity } from "../../shared/api/fields.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, isControlledBy, type KubeObject } from "../../shared/api/object.ts";
import { fieldProblem, type Problem } from "../../shared/api/problem.ts";
import { remove, updateField, type Write } from "../../shared/kube/writes.ts";
import { present } from "../../shared/util/collections.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { isLive } from "./pods.ts";
import { ownedBy, type Server } from "./server.ts";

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
    const wanted = {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: size } },
      storageClassName,
      volumeName,
    };
    return {
      write: { action: "create", desired: { ...ownedBy(limitador, kinds.PersistentVolumeClaim), spec: wanted } },
      problems: [],
    };
  }

  const storedSize = quantity.safeParse(fieldAt(stored, SIZE)).data ?? 0;
  const growth = resources ? milliValue(size) - milliValue(storedSize) : 0;
  const grows = growth > 0 && isControlledBy(stored, limitador);
  const differs = (field: string[], text: string): Problem =>
    fieldProblem(limitador, [...FIELD, ...field], "ClaimDiffers", text, "warning");
  const fixed = (field: string, wanted: string | undefined): Problem | false =>
    wanted !== undefined &&
    wanted !== (fieldAt(stored, ["spec", field]) ?? "") &&
    differs([field], `cannot change on ${formatRef(stored)}`);
  return {
    write: grows ? updateField(stored, SIZE, size) : undefined,
    problems: present([
      growth < 0 && differs(["resources", "requests"], `${formatRef(stored)} cannot shrink from ${storedSize}`),
      growth > 0 &&
        !grows &&
        differs(["resources", "requests"], `${formatRef(stored)} is not this Limitador's to resize`),
      fixed("storageClassName", storageClassName),
      fixed("volumeName", volumeName),
    ]),
  };
}

/** The claim holds the counters, so it is deleted only once nothing mounts it. A failed switch can then be undone. */
export function removeUnusedClaim(
  { limitador, spec, volumeClaim, pods }: Server,
  deployment: KubeObject | undefined,
): Write | undefined {
  if (spec.storage?.disk || !volumeClaim || !isControlledBy(volumeClaim, limitador)) return undefined;
  const podSpecs = [fieldAt(deployment, ["spec", "template", "spec"]), ...pods.filter(isLive).map((pod) => pod.spec)];
  return podSpecs.some((podSpec) => mountsClaim(podSpec, volumeClaim.metadata.name)) ? undefined : remove(volumeClaim);
}

const volumes = z.array(z.object({ persistentVolumeClaim: z.object({ claimName: z.string() }).optional() })).catch([]);

export function mountsClaim(podSpec: unknown, claimName: string): boolean {
  return volumes
    .parse(fieldAt(podSpec, ["volumes"]))
    .some((volume) => volume.persistentVolumeClaim?.claimName === claimName);
}
