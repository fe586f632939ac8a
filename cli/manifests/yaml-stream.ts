// Parses YAML a piece at a time. A syntax tree takes about 150 times the memory of its text, so that of one large `List`
// would not fit in Node's heap. The items of a list are therefore handed out as documents of their own, and then dropped.
import {
  Composer,
  CST,
  type Document,
  type DocumentOptions,
  Lexer,
  type LineCounter,
  type ParseOptions,
  Parser,
  type SchemaOptions,
} from "yaml";

/** A shorter list is left whole. */
const MOST_ITEMS_HELD = 100;

type List = CST.BlockSequence | CST.FlowCollection;

export function streamDocuments(
  text: string,
  lineCounter: LineCounter,
  options: ParseOptions & DocumentOptions & SchemaOptions,
): Iterable<Document.Parsed> {
  return new Composer(options).compose(tokensOf(text, lineCounter));
}

function* tokensOf(text: string, lineCounter: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  let hasAnchors = false;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // An alias needs its anchor in the same document.
    hasAnchors = parser.stack.length > 0 && (hasAnchors || CST.tokenType(lexeme) === "anchor");
    const list = !hasAnchors && openList(parser.stack);
    if (list && list.items.length > MOST_ITEMS_HELD && !isOtherKind(parser.stack)) yield* takeFinishedItems(list);
  }
  yield* parser.end();
}

/** The list that the parser is in, if it is the whole document or its `items`. */
function openList([, root, child]: CST.Token[]): List | undefined {
  const isList = (token: CST.Token | undefined): token is List =>
    token?.type === "block-seq" || (token?.type === "flow-collection" && token.start.source === "[");
  const key = root && "items" in root ? root.items.at(-1)?.key : undefined;
  if (isList(root)) return root;
  return isList(child) && CST.isScalar(key) && /^["']?items["']?$/.test(key.source) ? child : undefined;
}

/** Whether the document has named a kind that is no list, so that its `items` are not objects. */
function isOtherKind([, root]: CST.Token[]): boolean {
  const textOf = (token: CST.Token | null | undefined): string | undefined => CST.resolveAsScalar(token)?.value;
  const fields: CST.CollectionItem[] = root && "items" in root ? root.items : [];
  const kind = textOf(fields.find(({ key }) => textOf(key) === "kind")?.value);
  return kind !== undefined && !kind.endsWith("List");
}

function takeFinishedItems({ items }: List): CST.Document[] {
  const finished = items.splice(0, items.length - 2);
  for (const first of items.slice(0, 1)) first.start = first.start.filter(({ type }) => type !== "comma");
  // Until a list in brackets is closed, the parser holds each item as a key.
  const values = finished.flatMap(({ key, value }) => value ?? key ?? []);
  return values.map((value) => {
    const { offset } = value;
    const start: CST.SourceToken[] = [
      { type: "doc-start", offset, indent: 0, source: "---" },
      { type: "newline", offset, indent: 0, source: "\n" },
    ];
    return { type: "document", offset, start, value };
  });
}
