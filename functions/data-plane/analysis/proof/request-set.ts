// A set of requests that have all arrived in one way, and how an ordered list of matches divides it.

import { groupBy, sortBy } from "../../../../shared/util/collections.ts";
import type { Arrival } from "./domains.ts";
import { FALSE, type Formula, isUnknown, keyOfFormula, not, surely, TRUE, testsIn } from "./formula.ts";
import type { Found, Solver } from "./solver.ts";

export class RequestSet {
  #keys?: Set<string>;

  constructor(
    private readonly solver: Solver,
    readonly arrival: Arrival,
    /** All of these hold. */
    readonly formulas: Formula[] = [],
    /** How every path in it starts. It only spares work. */
    readonly start = "",
  ) {}

  and(formulas: Formula[], start = ""): RequestSet {
    const longer = start.length > this.start.length ? start : this.start;
    return new RequestSet(this.solver, this.arrival, [...this.formulas, ...formulas], longer);
  }

  /** One of its requests for which these hold too. Undefined if there is none. */
  find(...more: Formula[]): Found | undefined {
    return more.includes(FALSE) ? undefined : this.solver.find([...this.formulas, ...more], this.arrival);
  }

  /**
   * A request for which `given` and `claim` hold. It is certain if it is in the set and meets the claim whatever the
   * unknowns are, and such a request is preferred.
   */
  counterexample(given: Formula[], claim: Formula): (Found & { isCertain: boolean }) | undefined {
    const possible = this.find(...given, claim);
    if (!possible) return undefined;
    const all = [...this.formulas, claim];
    const sure = all.flatMap(testsIn).some(isUnknown)
      ? this.solver.find([...all.map(surely), ...given], this.arrival)
      : possible;
    return sure?.request ? { ...sure, isCertain: true } : { ...possible, isCertain: false };
  }

  /** The parts that are not empty, each with the first choice that takes it. The set itself must not be empty. */
  *split<Item>(choices: Choice<Item>[]): Generator<{ item: Item | undefined; requests: RequestSet }> {
    let rest: RequestSet = this;
    for (const { item, formula, start } of choices) {
      if (rest.#says(not(formula))) continue;
      if (rest.#says(formula)) return yield { item, requests: rest.and([], start) };
      const taken = rest.and([formula], start);
      if (!taken.find()) continue;
      yield { item, requests: taken };
      rest = rest.and([not(formula)]);
      if (!rest.find()) return;
    }
    yield { item: undefined, requests: rest };
  }

  /** Most matches are the same in two lists, so most questions need no search. */
  #says(formula: Formula): boolean {
    this.#keys ??= new Set(this.formulas.map(keyOfFormula));
    return formula === TRUE || this.#keys.has(keyOfFormula(formula));
  }
}

/** `start` is how the path of every request that it takes starts. */
export type Choice<Item> = { item: Item; formula: Formula; start: string };

/** Choices in the order in which they are tried, indexed by their paths. */
export class Choices<Item> {
  readonly #byStart: Map<string, number[]>;
  readonly #sorted: string[];

  constructor(readonly all: Choice<Item>[]) {
    this.#byStart = groupBy(all.keys(), (index) => all[index]?.start ?? "");
    this.#sorted = sortBy(this.#byStart.keys(), String);
  }

  /** In order, those before the position `end` that may take a path which starts like this. */
  near(start: string, end = this.all.length): Choice<Item>[] {
    const starts = Array.from(start, (_, length) => start.slice(0, length));
    let low = 0;
    let high = this.#sorted.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#sorted[middle] ?? "") < start) low = middle + 1;
      else high = middle;
    }
    for (let one = this.#sorted[low]; one?.startsWith(start); one = this.#sorted[++low]) starts.push(one);
    const positions = starts.flatMap((one) => this.#byStart.get(one) ?? []).filter((position) => position < end);
    return positions.sort((left, right) => left - right).flatMap((position) => this.all[position] ?? []);
  }

  /** The part of `requests` for which the choice at this position is the first. It may be empty. */
  takenBy(position: number, requests: RequestSet): RequestSet {
    const { formula = FALSE, start = "" } = this.all[position] ?? {};
    return requests.and([formula, ...this.near(start, position).map((earlier) => not(earlier.formula))], start);
  }
}
