const SHOWN_ITEMS = 10;

export type FieldPath = readonly PropertyKey[];

/** Such as `spec.limits["per user"].rates[0]`. */
export function formatField(path: FieldPath): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w-]+$/.test(String(step)) ? `.${String(step)}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join("").replace(/^\./, "");
}

export function summarise(items: readonly string[]): string {
  const hidden = items.length - SHOWN_ITEMS;
  return items.slice(0, SHOWN_ITEMS).join("; ") + (hidden > 0 ? `; and ${hidden} more` : "");
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function oneLine(expression: string): string {
  return expression.trim().replace(/\s*\n\s*/g, " ");
}
