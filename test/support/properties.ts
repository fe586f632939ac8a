import fc from "fast-check";
import { SEED_COUNT } from "../rigs/rigs.ts";

const SEED = 20260101;

/** `npm test` makes a third of the runs, but enough of them to reach each kind of step. */
const FEWEST_RUNS = 12;
const SHARE = SEED_COUNT > 1 ? SEED_COUNT : 1 / 3;

/** The least that a property's runs must have covered, given what they cover with one seed. */
export const scaled = (count) => Math.floor(count * Math.min(SHARE, 1));

export const check = (runs, ...parts) =>
  fc.assert(fc.asyncProperty(...parts), { seed: SEED, numRuns: Math.max(Math.ceil(runs * SHARE), FEWEST_RUNS) });

const awkward = fc.constantFrom(..."'\"\\\n\r\t #:&=+%.*[]$é😀\u0085\u2028\x7f\0");
export const anyText = fc.string({
  unit: fc.oneof(awkward, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })),
});
