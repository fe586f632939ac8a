// For each rule, whether any of its requests reach a backend without credentials, or without being counted.

import type { HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { groupBy } from "../../../shared/util/collections.ts";
import type { PathPlan } from "../translate/plan.ts";
import type { Decisions } from "./decisions.ts";
import { all, FALSE, type Formula, not, TRUE } from "./proof/formula.ts";
import { isAdmittedOpenly, isLimitedBy, type Meaning, meaningOf } from "./proof/meaning.ts";

/** `isAll` is false if only some of the requests that it admits are so. */
export type Gap = { isAll: boolean; example?: HttpRequest };

export interface Exposure {
  /** One of the requests that it serves. */
  example?: HttpRequest;
  admitsAny: boolean;
  open?: Gap;
  unlimited?: Gap;
}

/** A rule that serves no request has none. */
export function exposures({ views }: Decisions): Map<PathPlan, Exposure> {
  const regions = views.flatMap((view) => view.regions.all());
  const byPath = groupBy(regions, ({ state }) => state.pathPlan);
  return new Map(
    Array.from(byPath, ([plan, own]) => {
      const parts = own.map(({ requests, state }) => ({ requests, meaning: meaningOf(state.stored) }));
      const first = own[0]?.requests.find();
      const find = (formulaOf: (meaning: Meaning) => Formula) => {
        for (const [index, { requests, meaning }] of parts.entries()) {
          const formula = all([meaning.isAdmitted, formulaOf(meaning)]);
          // Most formulas are constant, and need no search.
          const found = formula === TRUE && index === 0 ? first : formula !== FALSE && requests.find(formula);
          if (found) return found;
        }
        return undefined;
      };
      const gap = (formulaOf: (meaning: Meaning) => Formula): Gap | undefined => {
        const found = find(formulaOf);
        return found && { isAll: !find((meaning) => not(formulaOf(meaning))), example: found.request };
      };
      const open = gap(isAdmittedOpenly);
      const unlimited = gap((meaning) => not(isLimitedBy(meaning)));
      return [plan, { example: first?.request, admitsAny: find(() => TRUE) !== undefined, open, unlimited }];
    }),
  );
}
