// The console's one page. Its script and styles are inside it, so that it also works as a file.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { escapeControls } from "../output/terminal.ts";

/** The build puts these beside the command. */
const asset = (name: string): string => readFileSync(new URL(name, import.meta.url), "utf8");

/** A character that turns the direction of text round could make a line read as its opposite. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_key, field) => {
    if (typeof field === "string") return field.split("\n").map(escapeControls).join("\n");
    return typeof field === "bigint" ? Number(field) : field;
  });
}

/** With `data`, the page asks no server for anything. */
export function pageOf(data?: unknown): string {
  const script = asset("console.js");
  const style = asset("console.css");
  const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}${data ? "" : "; connect-src 'self'"}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Sluice</title>
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
${data ? `<script type="application/json" id="data">${toJson(data).replaceAll("<", "\\u003c")}</script>` : ""}
<script type="module">${script}</script>
</body>
</html>
`;
}
