// Patterns as deterministic automata, and the search for a text that some of them accept and others do not.
import { sortBy, unique } from "../util/collections.ts";
import type { Regex } from "./re2.ts";

/** The states in which the rest of the text no longer matters. */
export const NEVER = "never";
export const ALWAYS = "always";

/** Its states are made as they are reached. It need not handle `NEVER` and `ALWAYS`. */
export interface Automaton {
  start: string;
  step(state: string, character: string): string;
  accepts(state: string): boolean;
  /** The code points that it may treat unlike the one before. */
  edges: number[];
}

export function step(automaton: Automaton, state: string, character: string): string {
  return state === NEVER || state === ALWAYS ? state : automaton.step(state, character);
}

export function acceptsAt(automaton: Automaton, state: string): boolean {
  return state === ALWAYS || (state !== NEVER && automaton.accepts(state));
}

export function edgesAround(characters: string): number[] {
  return [...characters].flatMap((one) => [0, 1].map((offset) => (one.codePointAt(0) ?? 0) + offset));
}

export function textAutomaton(text: string, isPrefix: boolean): Automaton {
  const at = (position: number): string => (isPrefix && position === text.length ? ALWAYS : String(position));
  return {
    start: at(0),
    step: (state, next) => (text.startsWith(next, Number(state)) ? at(Number(state) + next.length) : NEVER),
    accepts: (state) => Number(state) === text.length,
    edges: edgesAround(text),
  };
}

/** One instruction of the program that re2js compiles. */
type Instruction = { op: number; out: number; arg: number; runes: Int32Array; matchRune(rune: number): boolean };
const OP = { branch: 1, branchToMatch: 2, assert: 4, fail: 5, match: 6, firstRune: 8, anyRune: 10 };
/** The bits of an assertion. No text here has a line break, so its lines begin and end where it does. */
const AT = { start: 1 | 4, end: 2 | 8, wordEdge: 16, noWordEdge: 32 };

/** It accepts the texts that match as a whole. A state is the sort of the last character, and the instructions to go on at. */
export function regexAutomaton(regex: Regex): Automaton {
  const { start, inst } = regex.re2().prog;
  const program: Instruction[] = inst;
  const asserts = program.some(({ op }) => op === OP.assert);
  const sortOf = (character: string): string => (asserts && /\w/.test(character) ? "w" : "-");

  function reachedFrom(counters: number[], context: number): Instruction[] {
    const seen = new Set(counters);
    const reached: Instruction[] = [];
    for (const counter of seen) {
      const one = program[counter];
      if (!one || one.op === OP.fail || (one.op === OP.assert && (one.arg & ~context) !== 0)) continue;
      if (one.op === OP.match || one.op >= OP.firstRune) reached.push(one);
      else seen.add(one.out);
      if (one.op === OP.branch || one.op === OP.branchToMatch) seen.add(one.arg);
    }
    return reached;
  }
  function reachedBefore(state: string, next: string): Instruction[] {
    const edge = (state[0] === "w") === (sortOf(next) === "w") ? AT.noWordEdge : AT.wordEdge;
    const context = edge | (state[0] === "^" ? AT.start : 0) | (next === "" ? AT.end : 0);
    return reachedFrom(state.slice(1).split(",").map(Number), context);
  }
  const isMatch = ({ op }: Instruction): boolean => op === OP.match;
  const isFinalDotStar = (one: Instruction): boolean =>
    one.op >= OP.anyRune && reachedFrom([one.out], 0).includes(one) && reachedFrom([one.out], AT.end).some(isMatch);

  const known = new Map<string, string>();
  function next(state: string, character: string): string {
    const rune = character.codePointAt(0) ?? 0;
    const taken = reachedBefore(state, character).filter(
      (one) => one.op >= OP.anyRune || (one.op >= OP.firstRune && one.matchRune(rune)),
    );
    if (taken.length === 0) return NEVER;
    if (taken.some(isFinalDotStar)) return ALWAYS;
    return sortOf(character) + unique(taken.map(({ out }) => out)).sort((left, right) => left - right);
  }

  const edges = program.flatMap(({ runes }) => {
    if (runes.length !== 1) return Array.from(runes, (rune, index) => rune + (index % 2));
    const character = String.fromCodePoint(runes[0] ?? 0);
    return edgesAround(character + character.toLowerCase() + character.toUpperCase());
  });
  return {
    start: `^${start}`,
    step(state, character) {
      const result = known.get(character + state) ?? next(state, character);
      known.set(character + state, result);
      return result;
    },
    accepts: (state) => reachedBefore(state, "").some(isMatch),
    edges: unique(asserts ? [...edges, ...edgesAround("09AZ_az")] : edges),
  };
}

/** Every printable ASCII character, those that make the plainest examples first. */
const PLAINEST = unique([
  ..."xabcdefghijklmnopqrstuvwyz1234567890/-_.XABCDEFGHIJKLMNOPQRSTUVWYZ",
  ...Array.from({ length: 95 }, (_, index) => String.fromCharCode(126 - index)),
]);
const FIRST_PAST_CONTROLS = 0xa1;

/** One printable character of each range that all the automata treat alike. */
function alphabetOf(automata: Automaton[]): string[] {
  const edges = unique([FIRST_PAST_CONTROLS, ...automata.flatMap((one) => one.edges)]);
  const ascii = edges.filter((edge) => edge < FIRST_PAST_CONTROLS);
  const ranges = PLAINEST.map((one) => ascii.filter((edge) => edge <= one.charCodeAt(0)).length);
  const others = edges.filter((edge) => edge >= FIRST_PAST_CONTROLS && edge <= 0x10ffff);
  return [
    ...PLAINEST.filter((_, index) => ranges.indexOf(ranges[index] ?? 0) === index),
    ...sortBy(
      others.map((edge) => String.fromCodePoint(edge)),
      String,
    ).filter((one) => !/\p{Cs}/u.test(one)),
  ];
}

type Demand = { automaton: Automaton; mustAccept: boolean };
type Run = { index: number; demand: Demand; state: string };

/** The shortest printable text that meets every demand. `spend` is told of the work done, and may throw to end the search. */
export function findText(demands: Demand[], spend: (steps: number) => void): string | undefined {
  const alphabet = alphabetOf(demands.map(({ automaton }) => automaton));
  /** Leaves out the runs whose demand is met for good. Undefined if one can no longer be met. */
  function advance(runs: Run[], character?: string): Run[] | undefined {
    const open: Run[] = [];
    for (const { index, demand, state: from } of runs) {
      spend(1 + from.length / 8);
      const state = character ? demand.automaton.step(from, character) : from;
      if (state === (demand.mustAccept ? NEVER : ALWAYS)) return undefined;
      if (state !== NEVER && state !== ALWAYS) open.push({ index, demand, state });
    }
    return open;
  }
  // Those that must accept rule most characters out, so they go first.
  const inOrder = sortBy(demands, ({ mustAccept }) => String(!mustAccept));
  const first = advance(inOrder.map((demand, index) => ({ index, demand, state: demand.automaton.start })));
  const found = new Map(first ? [["", { text: "", runs: first }]] : []);
  for (const { text, runs } of found.values()) {
    if (runs.every(({ demand, state }) => demand.automaton.accepts(state) === demand.mustAccept)) return text;
    for (const character of alphabet) {
      const next = advance(runs, character);
      const key = `:${next?.map(({ index, state }) => `${index} ${state}`).join(";")}`;
      if (next && !found.has(key)) found.set(key, { text: text + character, runs: next });
    }
  }
  return undefined;
}
