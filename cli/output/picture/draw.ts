// Lays panels out as an SVG picture of a fixed width.
import { escapeControls } from "../terminal.ts";
import { element, onLines, type Xml } from "../xml.ts";
import type { Card, Panel, Row, Tone } from "./panels.ts";

const COLUMN_WIDTH = 410;
const MOST_COLUMNS = 3;
const GAP = 10;
const PADDING = 10;
const TAG_WIDTH = 54;
const MOST_LINES = 3;

const COLOURS: Record<Tone, string> = {
  limit: "#0b62c4",
  shadow: "#7a43c9",
  auth: "#1a7f37",
  open: "#9a6700",
  fault: "#cf222e",
  plain: "#57606a",
};
const INK = "#1f2328";
const MUTED = "#57606a";

type Font = { size: number; fill: string; weight?: "bold" };
type Box = { x: number; y: number; width: number };

/** `bottom` is the y at which the next thing can start. */
type Drawn = { shapes: Xml[]; bottom: number };

/** A panel with one card takes one column, and any other takes them all. */
export function drawPanels(panels: Panel[]): string {
  const shown = panels.length > 0 ? panels : [{ title: "There are no gateways", subtitle: "", rows: [], cards: [] }];
  const narrow = shown.filter(({ cards }) => cards.length === 1);
  const wide = shown.filter((panel) => !narrow.includes(panel));
  const columns = Math.min(
    MOST_COLUMNS,
    Math.max(narrow.length, ...wide.map(({ cards }) => Math.max(2, cards.length))),
  );
  const width = columns * (COLUMN_WIDTH + GAP) + GAP;
  const page = { x: GAP, width: width - 2 * GAP };
  const top = inColumns(narrow, { ...page, y: GAP }, columns, (panel, box) => drawPanel(panel, box, 1));
  const rest = inColumns(wide, { ...page, y: top.bottom }, 1, (panel, box) => drawPanel(panel, box, columns));
  const shapes = [...top.shapes, ...rest.shapes];
  const height = rest.bottom;
  const frame = { xmlns: "http://www.w3.org/2000/svg", width, height, viewBox: `0 0 ${width} ${height}` };
  const background = element("rect", { width, height, fill: "white" });
  return `${element("svg", { ...frame, "font-family": "Helvetica, Arial, sans-serif" }, onLines([background, ...shapes])).markup}\n`;
}

/** Each item goes into the column that is shortest so far. */
function inColumns<Item>(items: Item[], box: Box, columns: number, draw: (item: Item, box: Box) => Drawn): Drawn {
  const width = Math.floor((box.width + GAP) / columns - GAP);
  const bottoms = Array.from({ length: columns }, () => box.y);
  const shapes = items.flatMap((item) => {
    const y = Math.min(...bottoms);
    const column = bottoms.indexOf(y);
    const drawn = draw(item, { x: box.x + column * (width + GAP), y, width });
    bottoms[column] = drawn.bottom;
    return drawn.shapes;
  });
  return { shapes, bottom: Math.max(...bottoms) };
}

function drawPanel(panel: Panel, box: Box, columns: number): Drawn {
  const head = drawContent(panel, box, 16);
  const inside = { x: box.x + GAP, y: head.bottom, width: box.width - 2 * GAP };
  const { shapes, bottom } = inColumns(panel.cards, inside, columns, drawCard);
  return { shapes: [outline(panel, box, bottom, "#f3f5f8"), ...head.shapes, ...shapes], bottom: bottom + GAP };
}

function drawCard(card: Card, box: Box): Drawn {
  const { shapes, bottom } = drawContent(card, box, 13);
  return { shapes: [outline(card, box, bottom, "white"), ...shapes], bottom: bottom + GAP };
}

function outline({ rows }: Card, box: Box, bottom: number, fill: string): Xml {
  const stroke = rows.some(({ tone }) => tone === "fault") ? COLOURS.fault : "#c9d1d9";
  return element("rect", { ...box, height: bottom - box.y, rx: 6, fill, stroke });
}

function drawContent({ title, subtitle, rows }: Card, box: Box, titleSize: number): Drawn {
  const inner = { x: box.x + PADDING, width: box.width - 2 * PADDING };
  const top = drawText(title, { ...inner, y: box.y + 6 }, { size: titleSize, fill: INK, weight: "bold" });
  const below = drawText(subtitle, { ...inner, y: top.bottom }, { size: 12, fill: MUTED });
  const body = inColumns(rows, { ...inner, y: below.bottom }, 1, (row, at) => drawRow(row, { ...at, y: at.y + 4 }));
  return { shapes: [...top.shapes, ...below.shapes, ...body.shapes], bottom: body.bottom + 8 };
}

function drawRow({ tag, tone, text, detail = "" }: Row, box: Box): Drawn {
  if (!tag) return drawText(text, box, { size: 12, fill: MUTED, weight: "bold" });
  const { x, y, width } = box;
  const beside = { x: x + TAG_WIDTH + 6, width: width - TAG_WIDTH - 6 };
  const main = drawText(text, { ...beside, y }, { size: 12, fill: tone === "fault" ? COLOURS.fault : INK });
  const small = drawText(detail, { ...beside, y: main.bottom }, { size: 11, fill: MUTED });
  const badge = [
    element("rect", { x, y: y + 1, width: TAG_WIDTH, height: 15, rx: 4, fill: COLOURS[tone] }),
    element("text", { x: x + TAG_WIDTH / 2, y: y + 12, "font-size": 11, fill: "white", "text-anchor": "middle" }, tag),
  ];
  return { shapes: [...badge, ...main.shapes, ...small.shapes], bottom: small.bottom };
}

function drawText(text: string, { x, y, width }: Box, { size, fill, weight }: Font): Drawn {
  // SVG cannot wrap text, so this goes by the width of an average letter, with some room to spare.
  const lines = wrapped(escapeControls(text), Math.floor(width / (size * (weight ? 0.58 : 0.52))));
  const step = size + 4;
  const shapes = lines.map((line, index) =>
    element("text", { x, y: y + size + index * step, "font-size": size, fill, "font-weight": weight }, line),
  );
  return { shapes, bottom: y + lines.length * step };
}

function wrapped(text: string, letters: number): string[] {
  const lines =
    text
      .slice(0, (MOST_LINES + 1) * letters)
      .match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "gu")) ?? [];
  return lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES - 1), `${lines[MOST_LINES - 1]}...`] : lines;
}
