import type { ASTNode } from "@marcbachmann/cel-js";

/** Finds syntax that cel-js accepts but Limitador and the wasm module do not. They would reject their whole config. */
export function beyondTheGrammar(node: ASTNode): string | undefined {
  const between = (from: number, to: number): string => node.input.slice(from, to).replace(/\/\/.*/g, "");
  if (node.op === "value") {
    return literalProblem(node.input.slice(node.start, node.end), node.args, node.input[node.start - 1] === "-");
  }
  if (node.op === "-_" && /^-\s*0x[\da-f]+(?![\da-fu])/i.test(between(node.start, node.args.end))) {
    return "a negative hexadecimal number needs brackets after its -";
  }
  if ((node.op === "!_" || node.op === "-_") && /^(!\s*-|-\s*!)/.test(between(node.start, node.args.start + 1))) {
    return "! and - need brackets to be combined";
  }
  if (node.op === "?:" && node.args[1].op === "?:" && /\?\s*$/.test(between(node.args[0].end, node.args[1].start))) {
    return "a ?: between ? and : needs brackets";
  }
  if (node.op !== "call" && node.op !== "rcall") return undefined;
  const last = (node.op === "call" ? node.args[1] : node.args[2]).at(-1);
  if (node.op === "call" && node.args[0] === "has" && last?.op !== ".") return "has() takes a field, as in has(a.b)";
  const endsWithComma = last && between(last.end, node.end).includes(",");
  return endsWithComma ? "a call takes no comma after its last argument" : undefined;
}

function literalProblem(text: string, value: unknown, followsMinus: boolean): string | undefined {
  if (text.startsWith("0X")) return "a hexadecimal number starts with 0x";
  if (typeof value === "bigint") return fitsInt64(value, followsMinus) ? undefined : "integer out of range";
  const [, prefix = "", quotes = "", content = ""] = /^([br]?)("""|'''|"|')(.*)\2$/is.exec(text) ?? [];
  return quotes ? stringProblem(prefix.toLowerCase(), quotes, content) : undefined;
}

function stringProblem(prefix: string, quotes: string, content: string): string | undefined {
  const quote = quotes.charAt(0);
  if (prefix === "r") {
    if (content.includes(quote)) return `a raw string cannot hold its own ${quote}`;
    const forbidden = quotes === quote ? /[\n\r]/ : /[\0\u{10ffff}]/u;
    return forbidden.test(content) ? "a raw string cannot hold this control character" : undefined;
  }
  const escapes: string[] = content.match(/\\./gs) ?? [];
  if (escapes.includes("\\X")) return "a hexadecimal escape starts with \\x";
  if (prefix === "b" && escapes.some((item) => !/[x0-3]/.test(item)))
    return "bytes take only hexadecimal and octal escapes";
  return content.replace(/\\./gs, "").includes(quote) ? `a ${quote} inside triple quotes must be escaped` : undefined;
}

function fitsInt64(digits: bigint, negated: boolean): boolean {
  return digits < 2n ** 63n || (digits === 2n ** 63n && negated);
}
