import { readTopologyPart, toDot, wholeTopology } from "../../functions/data-plane/inspect.ts";
import type { TopologyNode } from "../../shared/gateway-api/topology.ts";
import { topologyPartOf } from "../../shared/listener-policies/inspect.ts";
import { compareText, groupBy, indexBy, present } from "../../shared/util/collections.ts";
import { drawPanels } from "../output/picture/draw.ts";
import { panelsOf } from "../output/picture/panels.ts";
import { print, printAssumptions, printFindings } from "../output/terminal.ts";
import { allPolicies, LISTENER_POLICY_KINDS } from "../preview/policies.ts";
import { fromFilesOrCluster, type SourceFlags } from "../preview/source.ts";

export async function topology(flags: SourceFlags & { output: "text" | "dot" | "svg" }): Promise<void> {
  const { preview } = await fromFilesOrCluster(flags);
  printAssumptions(preview.findings);
  printFindings(preview.findings);
  const decisions = await preview.decisions();
  const namespace = flags.filename ? undefined : flags.namespace;
  if (flags.output === "svg") {
    process.stdout.write(drawPanels(panelsOf(decisions, await allPolicies(preview.client), namespace)));
    return;
  }
  const parts = LISTENER_POLICY_KINDS.map(async (kind) => {
    const part = topologyPartOf(kind);
    return part.nodes(await readTopologyPart(preview.client, part), decisions.graph);
  });
  const everything = [wholeTopology(decisions), ...(await Promise.all(parts))].flat();
  const nodes = namespace ? around(everything, namespace) : everything;
  if (flags.output === "text") print(process.stdout, treeOf(nodes));
  else process.stdout.write(toDot(nodes));
}

/** The namespace's objects, their parents, and the policies on any of those. */
function around(nodes: TopologyNode[], namespace: string): TopologyNode[] {
  const byId = indexBy(nodes, ({ id }) => id);
  const kept = new Set(nodes.filter(({ name }) => name.startsWith(`${namespace}/`)));
  for (const node of kept) for (const parent of present(node.parents.map((id) => byId.get(id)))) kept.add(parent);
  const ids = new Set([...kept].map(({ id }) => id));
  return nodes.filter((node) => kept.has(node) || (node.look === "policy" && node.parents.some((id) => ids.has(id))));
}

/** A route stands under each of its listeners. */
function treeOf(nodes: TopologyNode[]): string[] {
  const policiesFirst = nodes.toSorted(
    (left, right) => Number(right.look === "policy") - Number(left.look === "policy") || compareText(left.id, right.id),
  );
  const edges = policiesFirst.flatMap((node) =>
    (node.parents.length > 0 ? node.parents : [""]).map((parent) => ({ parent, node })),
  );
  const children = groupBy(edges, ({ parent }) => parent);
  const linesOf = ({ id, kind, name }: TopologyNode): string[] => [
    `${kind} ${/^Listener$|Rule$/.test(kind) ? name.replace(/^[^#]*#/, "") : name}`,
    ...(children.get(id) ?? []).flatMap(({ node }, index, { length }) => {
      const [branch, trunk] = index === length - 1 ? ["└── ", "    "] : ["├── ", "│   "];
      return linesOf(node).map((line, row) => (row === 0 ? branch : trunk) + line);
    }),
  ];
  return (children.get("") ?? []).flatMap(({ node }) => linesOf(node));
}
