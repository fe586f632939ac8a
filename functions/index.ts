import { type OLD_OPERATORS, pausedWhileRunning } from "../shared/engine/old-operators.ts";
import type { Reconciler } from "../shared/engine/reconciler.ts";
import { listenerPolicyFunction, topologyPartOf } from "../shared/listener-policies/index.ts";
import type { ListenerPolicyKind } from "../shared/listener-policies/kind.ts";
import { isChosen, type Settings } from "../shared/runtime/settings.ts";
import { dataPlane } from "./data-plane/index.ts";
import { dns } from "./dns/index.ts";
import { flags } from "./flags/index.ts";
import { gates } from "./gates/index.ts";
import { kuadrant } from "./kuadrant/index.ts";
import { limitador } from "./limitador/index.ts";
import { metrics } from "./metrics/index.ts";
import { tls } from "./tls/index.ts";
import { chosenFunctions } from "./watches.ts";

/** Each of these kinds is a function of its own, which makes one object for each listener. */
export const LISTENER_POLICIES: ListenerPolicyKind[] = [tls, dns];

/** Each function here also has a line in `watches.ts`. */
export function createReconcilers(settings: Settings): Reconciler[] {
  const parts = LISTENER_POLICIES.filter(({ name }) => isChosen(settings, name)).map(topologyPartOf);
  const replacing = (operator: keyof typeof OLD_OPERATORS, reconciler: Reconciler): Reconciler =>
    pausedWhileRunning(operator, reconciler, settings);
  return chosenFunctions(settings, [
    replacing("kuadrant-operator", kuadrant(settings)),
    replacing("limitador-operator", limitador(settings)),
    replacing("kuadrant-operator", dataPlane(settings, parts)),
    ...LISTENER_POLICIES.map((kind) => replacing("kuadrant-operator", listenerPolicyFunction(kind, settings))),
    replacing("lifecycle-operator", gates(settings)),
    replacing("metrics-operator", metrics(settings)),
    replacing("open-feature-operator", flags(settings)),
  ]);
}
