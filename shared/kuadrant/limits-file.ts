import type { Limit } from "../api/kuadrant/limitador.ts";
import { unicodeEscape } from "../util/format.ts";

/** A ConfigMap's 1 MiB, less room for the key and for the marker limit that SLUICE_VERIFY_LIMITS adds. */
export const LARGEST_FILE_BYTES = 1_048_000;

export const LIMITS_FILE_HEADER = "# Written by Sluice from the Limitador's spec.limits. Edits are undone.\n";

/** Characters that JSON does not escape, but that a YAML parser refuses or reads as line breaks. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

const quoted = JSON.stringify;

/** One limit as YAML. Every string is quoted, so that none can be read as another type or as YAML syntax. */
export function fileItem(limit: Limit): string {
  return `- namespace: ${quoted(limit.namespace)}${limit.name ? `\n  name: ${quoted(limit.name)}` : ""}
  conditions: ${quoted(limit.conditions)}
  variables: ${quoted(limit.variables)}
  max_value: ${limit.max_value}
  seconds: ${limit.seconds}
`.replace(UNPRINTABLE, unicodeEscape);
}

export function limitsFile(limits: Limit[]): string {
  return LIMITS_FILE_HEADER + (limits.map(fileItem).join("") || "[]\n");
}
