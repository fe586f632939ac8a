import { type DesiredCondition, trueCondition } from "../../shared/api/conditions.ts";
import { isTerminating, type KubeObject } from "../../shared/api/object.ts";
import { updateConditions } from "../../shared/engine/status.ts";
import type { Write } from "../../shared/kube/writes.ts";
import { present } from "../../shared/util/collections.ts";
import type { Attachment } from "./attachment.ts";
import { claimsEnforcement, NO_LIMITADOR } from "./enforcement.ts";

/** `passing` holds those that only tell of a wait. They can be left out if it is short, since none takes a claim back. */
export function policyStatuses(
  verdicts: Map<KubeObject, DesiredCondition>,
  { rejected }: Attachment,
  now: Date,
): { lasting: Write[]; passing: Write[] } {
  const [lasting, passing]: [Write[], Write[]] = [[], []];
  for (const [policy, Enforced] of verdicts) {
    if (isTerminating(policy)) continue;
    const Accepted = trueCondition("Accepted", `${policy.kind} has been accepted`);
    const waits = Enforced.isTransient || Enforced === NO_LIMITADOR;
    (waits && !claimsEnforcement(policy) ? passing : lasting).push(
      updateConditions(policy, { Accepted, Enforced }, now),
    );
  }
  const rejections = [...rejected].map(
    ([policy, Accepted]) => !isTerminating(policy) && updateConditions(policy, { Accepted, Enforced: undefined }, now),
  );
  return { lasting: [...lasting, ...present(rejections)], passing };
}
