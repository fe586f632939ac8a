// Mutual TLS from the gateways to Limitador and Authorino. A server joins the mesh only while some gateway may call it.

import { kinds } from "../../../shared/api/kinds.ts";
import { controllerOf, controllerReference, hasLabels, type KubeObject } from "../../../shared/api/object.ts";
import { besideKuadrant, type Server } from "../../../shared/kuadrant/installation.ts";
import { create, remove, updateField, updateStatus, type Write } from "../../../shared/kube/writes.ts";
import { present } from "../../../shared/util/collections.ts";
import { fieldAt, recordAt, sameJson } from "../../../shared/util/json.ts";
import { wantsMtls } from "../output/backends.ts";
import { MANAGED_LABEL } from "../output/providers/gateway-objects.ts";
import { DEPLOYMENTS, PEER_AUTHENTICATION_NAME } from "../resources.ts";
import type { Snapshot } from "../snapshot.ts";
import type { Compiled } from "./compiled.ts";
import { neededClusters } from "./gateway.ts";

const POD_LABELS = ["spec", "template", "metadata", "labels"];
const INJECT_LABEL = "sidecar.istio.io/inject";

export interface MeshMember {
  isOn: boolean;
  deployment: KubeObject | undefined;
  /** Undefined if the pod template has Sluice's labels. */
  labelling: Write | undefined;
  /** Whether its pods get a sidecar exactly when gateways expect one. */
  fitsMtls: boolean;
}

export type MeshPlan = Record<Server, MeshMember> & { writes: Write[] };

export function hasSidecar(deployment: KubeObject): boolean {
  return recordAt(deployment, POD_LABELS)[INJECT_LABEL] === "true";
}

export function planMesh(kuadrant: KubeObject, compiled: Compiled): MeshPlan {
  const { snapshot } = compiled;
  const limitador = memberOf(kuadrant, compiled, "limitador");
  const authorino = memberOf(kuadrant, compiled, "authorino");
  const status = { mtlsLimitador: limitador.isOn, mtlsAuthorino: authorino.isOn };
  const changed = Object.entries(status).filter(
    ([field, isOn]) => isOn !== (fieldAt(kuadrant, ["status", field]) === true),
  );
  const writes = present([
    changed.length > 0 && updateStatus(kuadrant, Object.fromEntries(changed)),
    limitador.labelling,
    authorino.labelling,
    snapshot.installed.istio && writePeerAuthentication(kuadrant, snapshot, limitador.isOn || authorino.isOn),
  ]);
  return { writes, limitador, authorino };
}

function memberOf(kuadrant: KubeObject, { spec, snapshot, gateways, limitador }: Compiled, server: Server): MeshMember {
  const isOn =
    wantsMtls(spec, server) && gateways.flatMap(neededClusters).some(({ addition }) => addition.server === server);
  const isManaged = server === "authorino" || (limitador && !limitador.problem);
  const deployment = besideKuadrant(kuadrant, DEPLOYMENTS[server], snapshot.deployments);
  if (!deployment || !isManaged || !snapshot.installed.istio)
    return { isOn, deployment, labelling: undefined, fitsMtls: true };
  const stored = recordAt(deployment, POD_LABELS);
  const labels = { ...stored, ...MANAGED_LABEL, [INJECT_LABEL]: String(isOn) };
  const labelling = sameJson(stored, labels) ? undefined : updateField(deployment, POD_LABELS, labels);
  return { isOn, deployment, labelling, fitsMtls: isOn === hasSidecar(deployment) };
}

/** It is created and deleted, but never updated, so a team can adjust it. */
function writePeerAuthentication(kuadrant: KubeObject, snapshot: Snapshot, isOn: boolean): Write | undefined {
  const stored = besideKuadrant(kuadrant, PEER_AUTHENTICATION_NAME, snapshot.peerAuthentications);
  if (stored) {
    const ours = hasLabels(stored, MANAGED_LABEL) && controllerOf(stored)?.kind === kuadrant.kind;
    return ours && !isOn ? remove(stored) : undefined;
  }
  if (!isOn) return undefined;
  const { namespace } = kuadrant.metadata;
  const ownerReferences = [controllerReference(kuadrant)];
  return create({
    ...kinds.PeerAuthentication,
    metadata: { namespace, name: PEER_AUTHENTICATION_NAME, labels: MANAGED_LABEL, ownerReferences },
    spec: { selector: { matchLabels: MANAGED_LABEL }, mtls: { mode: "STRICT" } },
  });
}
