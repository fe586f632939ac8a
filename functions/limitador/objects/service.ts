import { kinds } from "../../../shared/api/kinds.ts";
import type { LimitadorSpec } from "../../../shared/api/kuadrant/limitador.ts";
import type { PathElement } from "../../../shared/kube/field-ownership.ts";
import type { Apply } from "../../../shared/kube/writes.ts";
import { fieldAt, isRecord } from "../../../shared/util/json.ts";
import { apply, ownedBy, portsOf, type Server, selectorLabels } from "../server.ts";

export function applyService({ limitador, spec, service }: Server): Apply {
  const desired = {
    ...ownedBy(limitador, kinds.Service),
    spec: {
      type: "ClusterIP",
      clusterIP: "None",
      selector: selectorLabels(limitador.metadata.name),
      ports: Object.entries(portsOf(spec)).map(([name, port]) => ({ name, port, protocol: "TCP", targetPort: name })),
    },
  };
  const moved = movedPorts(fieldAt(service, ["spec", "ports"]), "port", spec);
  const takeovers = moved.map((port) => ({ path: ["spec", "ports", port] }));
  return apply(service, desired, takeovers);
}

/** Stored ports with one of Sluice's names but another number or protocol. An apply would add a duplicate name. */
export function movedPorts(stored: unknown, numberField: "port" | "containerPort", spec: LimitadorSpec): PathElement[] {
  const ports = Array.isArray(stored) ? stored.filter(isRecord) : [];
  return Object.entries(portsOf(spec)).flatMap(([name, number]) =>
    ports
      .filter((port) => port.name === name && (port[numberField] !== number || port.protocol !== "TCP"))
      .map((port) => ({ [numberField]: port[numberField], protocol: port.protocol })),
  );
}
