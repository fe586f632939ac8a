// The server takes a few spellings of CEL that the library does not. Each is swapped for one of the same length that it does.

const TOKEN = new RegExp(
  [
    String.raw`//[^\n]*`,
    String.raw`[bB]?[rR](?:"""[^]*?"""|'''[^]*?'''|"[^"\n\r]*"|'[^'\n\r]*')`,
    String.raw`"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?`,
    "`[\\w./ -]+`",
    String.raw`\d+\.\d\w*|\.\d+(?:[eE][+-]?\d+)?|\w+|[^]`,
  ].join("|"),
  "g",
);

const RESERVED =
  /^(as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while|__proto__|prototype)$/;

/** After one of these, a dot starts a name and selects no field. */
const BEFORE_AN_OPERAND = /^(in|[-+*/%!<>=&|?:,([{])?$/;

export function respelled(expression: string): string {
  const tokens = expression.match(TOKEN) ?? [];
  const places = [...tokens.keys()].filter((place) => !/^([ \t\r\n\f]|\/\/)/.test(tokens[place] ?? ""));
  const swapped = tokens.map((token) => (token === "\f" ? " " : token));
  for (const [rank, place] of places.entries()) {
    const [before = "", token = "", after = ""] = [-1, 0, 1].map((step) => tokens[places[rank + step] ?? -1]);
    swapped[place] = swap(before, token, after).padEnd(token.length);
  }
  return swapped.join("");
}

function swap(before: string, token: string, after: string): string {
  if (/^br["'][^\0]*$/i.test(token)) return ` b${token.slice(2)}`;
  if (/^r("[^"]*\\"|'[^']*\\')$/i.test(token)) return " ''";
  if (/^\.\d/.test(token) && Number.isFinite(Number(token)) && BEFORE_AN_OPERAND.test(before)) return " 0";
  if (RESERVED.test(token) || (before === "." && /^`.+`$/.test(token))) return "_";
  if (token === "," && ["[]", "{}"].includes(before + after)) return "";
  const isName = /^[a-zA-Z_]/.test(after) && !/^(true|false|null|in)$|["']/.test(after);
  return token === "." && isName && BEFORE_AN_OPERAND.test(before) ? "" : token;
}
