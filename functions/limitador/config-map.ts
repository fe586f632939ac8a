import { parseDocument } from "yaml";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { limitSchema } from "../../shared/api/kuadrant/limitador.ts";
import type { Parsed } from "../../shared/api/parse.ts";
import { newProblem, type Problem, TOO_LARGE } from "../../shared/api/problem.ts";
import { LARGEST_FILE_BYTES, LIMITS_FILE_HEADER, limitsFile } from "../../shared/kuadrant/limits-file.ts";
import type { Apply } from "../../shared/kube/writes.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { unloadableLimits } from "./limit-checks.ts";
import { apply, configMapName, ownedBy, type Server } from "./server.ts";
import { withMarker } from "./verification.ts";

export const FILE_NAME = "limitador-config.yaml";

/** A file that the server would refuse is never written: running pods would ignore it, and new ones would crash. */
export function applyConfigMap({ limitador, spec, configMap }: Server, isVerified: boolean): Parsed<Apply, Problem[]> {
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
  const stored = fieldAt(configMap, ["data", FILE_NAME]);
  const data = { [FILE_NAME]: typeof stored === "string" && meansTheSame(stored, file) ? stored : file };
  return {
    value: apply(configMap, { ...ownedBy(limitador, kinds.ConfigMap, configMapName(limitador.metadata.name)), data }),
  };
}

/** Keeps limitador-operator's file if it has the same limits. Sluice's own is compared as text, which is quicker. */
function meansTheSame(stored: string, file: string): boolean {
  if (stored.startsWith(LIMITS_FILE_HEADER)) return stored === file;
  const document = parseDocument(stored, { intAsBigInt: true });
  try {
    return (
      document.errors.length === 0 &&
      limitsFile(z.array(limitSchema.strict()).parse(document.toJS({ maxAliasCount: 0 }))) === file
    );
  } catch {
    return false;
  }
}
