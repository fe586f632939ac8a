import { kinds } from "../../shared/api/kinds.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { isStatusWrite, targetOf } from "../../shared/kube/writes.ts";
import { storedLimits } from "./limits.ts";

/**
 * Whether a write is safe although one kind's watch may be behind another's. A gateway seen with its new listener and a
 * route seen without it would lose their limit, so whatever changes a gateway or removes a limit takes a full read.
 */
export function isSafeOnWatchedView(write: Write): boolean {
  const { kind } = targetOf(write);
  if (isStatusWrite(write) || kind === kinds.ConfigMap.kind) return true;
  if (kind !== kinds.Limitador.kind || write.action !== "update") return false;
  const kept = storedLimits(write.desired);
  return [...storedLimits(write.observed).keys()].every((key) => kept.has(key));
}
