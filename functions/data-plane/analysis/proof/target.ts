// A request's path, query and parameters are all parts of its target. This reads them off, and turns an automaton for one
// part into one for the whole target.

import { firstValue } from "../../../../shared/gateway-api/matches.ts";
import { ALWAYS, type Automaton, acceptsAt, edgesAround, NEVER, step } from "../../../../shared/regex/automata.ts";
import type { Field } from "./formula.ts";

export function paramOf(field: Field): string | undefined {
  return field.startsWith("param ") ? field.slice("param ".length) : undefined;
}

export function isOfTarget(field: Field): boolean {
  return ["target", "path", "query"].includes(field) || paramOf(field) !== undefined;
}

export function partOf(target: string, field: Field): string | undefined {
  if (field === "target") return target;
  const mark = target.indexOf("?");
  if (field === "path") return mark < 0 ? target : target.slice(0, mark);
  const query = mark < 0 ? undefined : target.slice(mark + 1);
  return field === "query" ? query : firstValue(query, paramOf(field) ?? "");
}

export function overTarget(field: Field, inner: Automaton): Automaton {
  if (field === "target") return inner;
  const name = paramOf(field) ?? "";
  const edges = [...inner.edges, ...edgesAround(`?&=${name}`)];
  const end = (state: string): string => (acceptsAt(inner, state) ? ALWAYS : NEVER);
  if (field === "path") {
    const next = (state: string, character: string): string =>
      character === "?" ? end(state) : inner.step(state, character);
    return { ...inner, step: next, edges };
  }

  // Before the part begins, a state is `?` in the path, `&` in another parameter, or `#` and as much of the name as was read.
  const whole = `#${name}`;
  function next(state: string, character: string): string {
    if (state === "?") return character !== "?" ? state : field === "query" ? inner.start : "#";
    if (state !== "&" && state[0] !== "#")
      return character === "&" && field !== "query" ? end(state) : step(inner, state, character);
    if (character === "&") return state === whole ? end(inner.start) : "#";
    if (state === whole && character === "=") return inner.start;
    return whole.startsWith(state + character) ? state + character : "&";
  }
  const accepts = (state: string): boolean =>
    /^[?&#]/.test(state) ? state === whole && acceptsAt(inner, inner.start) : inner.accepts(state);
  return { start: "?", step: next, accepts, edges };
}
