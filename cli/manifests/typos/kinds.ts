// Finds a document that was meant to be of a kind that Sluice reads, but whose `kind` or `apiVersion` is misspelt.
import { groupOf, type Kind } from "../../../shared/api/kinds.ts";
import { splitList } from "../../../shared/util/collections.ts";
import { editsBetween, nearest } from "../../../shared/util/spelling.ts";

/** Real kinds whose names are near to one that Sluice reads, in the same group. */
const NEIGHBOURS = splitList("TCPRoute, TLSRoute, UDPRoute, Node");

/** `written` is of none of the `known` kinds. */
export function meantKind(written: Kind, known: Kind[]): Kind | undefined {
  const group = groupOf(written) || written.apiVersion.replace(/^v\d.*/, "");
  const inReach = known.filter((kind) => mayMean(group, groupOf(kind)));
  const names = [...inReach.map(({ kind }) => kind), ...NEIGHBOURS];
  const singular = written.kind.replace(/ies$/, "y");
  const name = nearest(written.kind, names) ?? nearest(singular, names) ?? singular;
  return inReach.find(({ kind }) => kind === name);
}

/** Other projects use the same names, as Istio does `Gateway`, so a group that is nothing like the known one is theirs. */
function mayMean(written: string, known: string): boolean {
  const labels = written.split(".");
  const knownLabels = known.split(".");
  const domainOf = (all: string[]): string => all.slice(-2).join(".");
  // Only Kubernetes itself has groups without a dot.
  if (labels.length === 1 || labels.every((label) => knownLabels.includes(label))) return true;
  if (knownLabels.length === 1) return labels[0] === known && domainOf(labels) === "k8s.io";
  const isSameProject =
    domainOf(knownLabels) !== "k8s.io" && editsBetween(labels.at(-2) ?? "", knownLabels.at(-2) ?? "") <= 1;
  return isSameProject || editsBetween(written, known) <= 3;
}
