// Builds the XML of JUnit reports and SVG pictures. Every string is text, so nothing from a user's files can become markup.
import { escapeControls } from "./terminal.ts";

export type Xml = { markup: string };

function escaped(text: string): string {
  const lines = text.split("\n").map(escapeControls).join("\n");
  // XML cannot hold these characters in any form.
  return lines
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[&<>"]/g, (special) => `&#${special.charCodeAt(0)};`);
}

export function element(
  name: string,
  attributes: Record<string, string | number | undefined>,
  ...children: (Xml | string)[]
): Xml {
  const pairs = Object.entries(attributes).map(([key, value]) =>
    value === undefined ? "" : ` ${key}="${escaped(String(value))}"`,
  );
  const content = children.map((child) => (typeof child === "string" ? escaped(child) : child.markup)).join("");
  return { markup: `<${name}${pairs.join("")}${content ? `>${content}</${name}>` : "/>"}` };
}

/** Each element on a line of its own. */
export function onLines(elements: Xml[]): Xml {
  return { markup: `\n${elements.map(({ markup }) => `${markup}\n`).join("")}` };
}
