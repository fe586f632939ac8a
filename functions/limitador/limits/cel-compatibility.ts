// Limitador accepts a few CEL spellings that cel-js does not. Before an expression is checked, each is replaced by one
// that cel-js accepts. The length stays the same, so that positions in error messages are right.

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

/** After one of these tokens, a dot begins an operand and is no field selection. */
const BEFORE_AN_OPERAND = /^(in|[-+*/%!<>=&|?:,([{])?$/;

export function respelled(expression: string): string {
  const tokens = expression.match(TOKEN) ?? [];
  const indexes = [...tokens.keys()].filter((index) => !/^([ \t\r\n\f]|\/\/)/.test(tokens[index] ?? ""));
  const swapped = tokens.map((token) => (token === "\f" ? " " : token));
  for (const [rank, index] of indexes.entries()) {
    const [before = "", token = "", after = ""] = [-1, 0, 1].map((step) => tokens[indexes[rank + step] ?? -1]);
    swapped[index] = swap(before, token, after).padEnd(token.length);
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
