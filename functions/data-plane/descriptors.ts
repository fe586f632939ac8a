// The CEL by which Limitador finds what the wasm module sends.
import { celString } from "../../shared/cel/syntax.ts";

export function variableFor(key: string): string {
  return `descriptors[0][${celString(key.trim(), '"')}]`;
}

export function conditionFor(identifier: string): string {
  return `${variableFor(identifier)} == "1"`;
}
