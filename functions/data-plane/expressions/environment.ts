// The functions and comparisons that the wasm module has, and the CEL library lacks.
import type { Environment } from "@marcbachmann/cel-js";
import { celEnvironment } from "../../../shared/cel/syntax.ts";
import { TIMESTAMP } from "./attributes.ts";

const DURATION = "google.protobuf.Duration";

export function moduleEnvironment(variables: string[], hasOptionals = false): Environment {
  const environment = celEnvironment(variables, hasOptionals)
    .registerFunction("int(uint): int", (value: unknown) => BigInt(String(value)))
    .registerFunction(`string(${TIMESTAMP}): string`, (time: Date) =>
      time.toISOString().replace(/(\.000)?Z$/, "+00:00"),
    )
    .registerFunction(`string(${DURATION}): string`, cannotTell)
    .registerFunction(`timestamp(${TIMESTAMP}): ${TIMESTAMP}`, (time: unknown) => time)
    .registerFunction(`duration(${DURATION}): ${DURATION}`, (duration: unknown) => duration)
    .registerFunction("responseBodyJSON(string): dyn", cannotTell)
    .registerFunction(
      "string.charAt(int): string",
      (text: string, index: bigint) => [...text][Number(index)] ?? cannotTell(),
    )
    .registerFunction("string.replace(string, string): string", (text: string, from: string, to: string) =>
      replace(text, from, to, -1n),
    )
    .registerFunction("string.replace(string, string, int): string", replace);
  for (const type of ["string", "int", "map", TIMESTAMP]) environment.registerOperator(`${type} == null`, () => false);
  for (const pair of ["int == uint", "int == double", "uint == double"])
    environment.registerOperator(pair, isSameNumber);
  return environment;
}

/** A negative `most` sets no bound. */
function replace(text: string, from: string, to: string, most: bigint): string {
  let count = 0n;
  return text.replaceAll(from, (found) => (most < 0n || count++ < most ? to : found));
}

function isSameNumber(left: unknown, right: unknown): boolean {
  return String(left) === String(right);
}

function cannotTell(): never {
  throw new Error("the value cannot be told");
}
