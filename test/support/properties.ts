import fc from "fast-check";

const SEED = 20260101;
/** `npm run test:faults` asks for more. */
const EFFORT = Number(process.env.SLUICE_TEST_SEEDS ?? 1);

export const check = (runs, ...parts) => fc.assert(fc.asyncProperty(...parts), { seed: SEED, numRuns: runs * EFFORT });

const awkward = fc.constantFrom(..."'\"\\\n\r\t #:&=+%.*[]$é😀\u0085\u2028\x7f\0");
export const anyText = fc.string({
  unit: fc.oneof(awkward, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })),
});
