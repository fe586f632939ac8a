import type { Limit } from "../api/kuadrant/limitador.ts";

/** What a ConfigMap can hold, less room for the key and for the limit that proves a reload. */
export const LARGEST_FILE_BYTES = 1_048_000;

export const LIMITS_FILE_HEADER = "# Written by Sluice from the Limitador's spec.limits. Edits are undone.\n";

/** JSON leaves these as they are, but a YAML parser refuses them or takes them for line breaks. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

function quoted(value: string | string[]): string {
  return JSON.stringify(value).replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Every text is quoted, so no value can be read as anything but itself. */
export function fileItem(limit: Limit): string {
  return `- namespace: ${quoted(limit.namespace)}${limit.name ? `\n  name: ${quoted(limit.name)}` : ""}
  conditions: ${quoted(limit.conditions)}
  variables: ${quoted(limit.variables)}
  max_value: ${limit.max_value}
  seconds: ${limit.seconds}
`;
}

export function limitsFile(limits: Limit[]): string {
  return LIMITS_FILE_HEADER + (limits.map(fileItem).join("") || "[]\n");
}
