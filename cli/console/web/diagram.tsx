// Boxes and links, laid out from left to right.
import { Graph, layout } from "@dagrejs/dagre";
import type { VNode } from "preact";
import { linkTo } from "./address.ts";
import type { Tone } from "./parts.tsx";

/** `id` is a printed reference. */
export type Box = { id: string; tone: Tone; caption: string; tip: string; isPolicy?: boolean };
export type Link = { from: string; to: string; isPolicy?: boolean };

const WIDTH = 236;
const HEIGHT = 48;
const LONGEST_NAME = 27;

export function Diagram({ boxes, links }: { boxes: Box[]; links: Link[] }): VNode {
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 10, ranksep: 48, marginx: 16, marginy: 16 });
  for (const { id } of boxes) graph.setNode(id, { width: WIDTH, height: HEIGHT });
  for (const { from, to } of links) graph.setEdge(from, to, {});
  layout(graph);
  const { width, height } = graph.graph();
  const curve = ({ from, to }: Link): string => {
    const start = graph.node(from);
    const end = graph.node(to);
    const middle = (start.x + end.x) / 2;
    return `M${start.x + WIDTH / 2},${start.y} C${middle},${start.y} ${middle},${end.y} ${end.x - WIDTH / 2},${end.y}`;
  };
  return (
    <div class="card diagram">
      <svg width={width} viewBox={`0 0 ${width} ${height}`}>
        <title>Gateways, routes and policies</title>
        {links.map((link) => (
          <path key={`${link.from} ${link.to}`} class={link.isPolicy ? "link dashed" : "link"} d={curve(link)} />
        ))}
        {boxes.map(({ id, tone, caption, tip, isPolicy }) => {
          const { x, y } = graph.node(id);
          const [kind, name = ""] = id.split(" ");
          return (
            <a key={id} href={linkTo(/^(TLS|DNS)/.test(id) ? "listeners" : "rules", { of: id })} class={`box ${tone}`}>
              <title>{`${id}\n${tip}`}</title>
              <g transform={`translate(${x - WIDTH / 2} ${y - HEIGHT / 2})`}>
                <rect width={WIDTH} height={HEIGHT} rx={isPolicy ? 16 : 6} class={isPolicy ? "policy" : undefined} />
                <text x={14} y={19} class="kind">
                  {kind}
                </text>
                <text x={WIDTH - 14} y={19} class="caption">
                  {caption}
                </text>
                <text x={14} y={37}>
                  {name.length > LONGEST_NAME ? `${name.slice(0, 10)}…${name.slice(11 - LONGEST_NAME)}` : name}
                </text>
              </g>
            </a>
          );
        })}
      </svg>
    </div>
  );
}
