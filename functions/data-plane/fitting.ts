// Works out a gateway's paths so that they fit in its wasm object, whatever any one route asks for.
import { formatRef } from "../../shared/api/object.ts";
import { memoised } from "../../shared/memo.ts";
import { actionSetOf } from "./action-sets.ts";
import { type Chain, merged, unmerged } from "./effective.ts";
import type { Gateway } from "./graph.ts";
import { type PathState, pathState, pathWithoutActions, type Sources } from "./path-state.ts";
import type { Path } from "./paths.ts";
import { bulkOf, type Charge, chargeOf, LARGEST_BULK_BYTES, LARGEST_SETS_BYTES, overgrownRoutes } from "./sizes.ts";
import type { ActionSet } from "./wasm-config.ts";

/** What a gateway's paths are worked out from, besides their policies. */
export interface Conditions {
  storedByName: Map<string, ActionSet>;
  sources: Sources;
  /** The routes whose new limits do not fit in the limits file, and the message that says so. */
  oversized: ReadonlyMap<string, string>;
  /** Undefined if Sluice does not write its wasm object. `text` is JSON inside a JSON string. */
  form: "text" | "object" | undefined;
}

export interface Fitted {
  states: PathState[];
  /** The routes whose own matches do not fit, even with their last good actions. Their stored sets stay. */
  pinned: Set<string>;
}

export const fitPaths = memoised((gateway: Gateway, chained: [Path, Chain[]][], conditions: Conditions): Fitted => {
  const { storedByName, sources, oversized, form } = conditions;
  const asText = form === "text";
  const stored = (): Charge[] => [...storedByName.values()].map((set) => chargeOf(set, asText));
  const bulks = chained.flatMap(([path, chains]) => chains.map(({ contenders }) => bulkOf(path, contenders)));
  const bulky = overgrownRoutes(bulks, LARGEST_BULK_BYTES, stored);

  const subject = formatRef(gateway.object);
  const tooBulky = `the policies on ${subject}, written out for each route match, would be over the limit of ${LARGEST_BULK_BYTES} bytes`;
  const tooLarge = `the action sets of ${subject} would be over the limit of ${LARGEST_SETS_BYTES} bytes`;
  const statesWithout = (held: Set<string>): PathState[] =>
    chained.map(([path, chains]) => {
      const isBulky = bulky.has(path.route.name);
      const effectives = chains.map((chain) => (isBulky ? unmerged(chain) : merged(chain)));
      const unfit = held.has(path.route.name) ? tooLarge : oversized.get(path.route.name);
      const problem = isBulky ? tooBulky : unfit;
      return form
        ? pathState(path, effectives, storedByName, sources, problem)
        : pathWithoutActions(path, effectives, problem);
    });
  const overgrownIn = (states: PathState[]): Set<string> => {
    const sets = states.flatMap(({ slots, actions }) => slots.map((slot) => actionSetOf(slot, actions)));
    return overgrownRoutes(
      sets.map((set) => chargeOf(set, asText)),
      LARGEST_SETS_BYTES,
      stored,
    );
  };

  const whole = statesWithout(new Set());
  const held = overgrownIn(whole);
  if (held.size === 0) return { states: whole, pinned: held };
  const pinned = overgrownIn(statesWithout(held));
  return { states: statesWithout(new Set([...held, ...pinned])), pinned };
});
