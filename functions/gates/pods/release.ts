import { GATE, keptnKey } from "../../../shared/api/keptn/keys.ts";
import type { KubeObject } from "../../../shared/api/object.ts";
import { type Steps, write } from "../../../shared/engine/steps.ts";
import { update, type Write } from "../../../shared/kube/writes.ts";
import { unlessEmpty } from "../../../shared/util/collections.ts";
import { withField } from "../../../shared/util/json.ts";
import { hasPassedPreChecks } from "../objects.ts";
import type { NamespaceState } from "../state.ts";
import { gatesOf, groupPods, storedVersion } from "./groups.ts";

/** This is the only code that opens a gate, and it does so only on the stored result of the pod's own version. */
export function* releasePods(state: NamespaceState): Steps {
  const passed = groupPods(state).filter((group) => hasPassedPreChecks(storedVersion(state, group)));
  yield* write(passed.flatMap(({ pods }) => pods).map(removeGate));
}

function removeGate(pod: KubeObject): Write {
  const others = unlessEmpty(gatesOf(pod).filter(({ name }) => name !== GATE));
  const opened = withField(pod, ["spec", "schedulingGates"], others);
  const desired = withField(opened, ["metadata", "annotations", keptnKey("scheduling-gate-removed")], "true");
  return update(pod, desired);
}
