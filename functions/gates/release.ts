import { GATE, keptnKey } from "../../shared/api/keptn/keys.ts";
import { unlessEmpty } from "../../shared/util/collections.ts";
import { withField } from "../../shared/util/json.ts";
import { cohortsOf, gatesOf } from "./pods.ts";
import { hasPassedPreChecks } from "./states.ts";
import type { Step } from "./steps.ts";
import type { World } from "./world.ts";

/** The only place that opens a gate, and only on a stored verdict for the pod's own version. */
export function releasePods(world: World): Step[] {
  return cohortsOf(world)
    .filter(({ stored }) => stored && hasPassedPreChecks(stored))
    .flatMap(({ pods }) => pods)
    .map((pod) => {
      const others = unlessEmpty(gatesOf(pod).filter(({ name }) => name !== GATE));
      const opened = withField(pod, ["spec", "schedulingGates"], others);
      const desired = withField(opened, ["metadata", "annotations", keptnKey("scheduling-gate-removed")], "true");
      return { action: "update", observed: pod, desired };
    });
}
