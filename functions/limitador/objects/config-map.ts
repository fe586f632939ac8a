import { kinds } from "../../../shared/api/kinds.ts";
import type { Parsed } from "../../../shared/api/parse.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../../shared/api/problem.ts";
import { LARGEST_FILE_BYTES, limitsFile } from "../../../shared/kuadrant/limits-file.ts";
import type { Apply } from "../../../shared/kube/writes.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { unloadableLimits } from "../limits/checks.ts";
import { apply, configMapName, ownedBy, type Server } from "../server.ts";
import { withMarker } from "../verification.ts";

export const FILE_NAME = "limitador-config.yaml";

/** A file that the server would refuse is never written: running pods would ignore it, and new ones would crash. */
export function applyConfigMap(server: Server, isVerified: boolean): Parsed<Apply, Problem[]> {
  const { limitador, spec, configMap, foreignLimits } = server;
  const limits = spec.limits ?? [];
  const plainFile = limitsFile(limits);
  const bytes = Buffer.byteLength(plainFile);
  if (bytes > LARGEST_FILE_BYTES) {
    const message = `spec.limits would make a file of ${bytes} bytes, over the limit of ${LARGEST_FILE_BYTES} for a ConfigMap`;
    return { problem: [newProblem(limitador, TOO_LARGE, message, { field: ["spec", "limits"] })] };
  }
  const unloadable = unloadableLimits(limitador, limits);
  if (unloadable.length > 0) return { problem: unloadable };

  const file = isVerified ? limitsFile(withMarker(limits)) : plainFile;
  // limitador-operator's file is kept while it has the same limits, so that a take-over writes nothing.
  const keepsStored = foreignLimits && limitsFile(foreignLimits) === file;
  const data = { [FILE_NAME]: keepsStored ? fieldAt(configMap, ["data", FILE_NAME]) : file };
  const name = configMapName(limitador.metadata.name);
  return { value: apply(configMap, { ...ownedBy(limitador, kinds.ConfigMap, name), data }) };
}
