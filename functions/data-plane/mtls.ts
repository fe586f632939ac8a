import { kinds } from "../../shared/api/kinds.ts";
import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { serverName } from "../../shared/api/kuadrant/limitador.ts";
import { controllerOf, controllerReference, hasLabels, type KubeObject } from "../../shared/api/object.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/installation.ts";
import { create, remove, updateField, updateStatus, type Write } from "../../shared/kube/writes.ts";
import { present } from "../../shared/util/collections.ts";
import { fieldAt, recordAt, sameJson } from "../../shared/util/json.ts";
import { type GatewayPlan, hasCluster } from "./planning/gateway-plan.ts";
import { MANAGED_LABEL } from "./providers/gateway-objects.ts";
import type { LimitsPlan } from "./rate-limit/limitador.ts";
import type { PodLabels } from "./rate-limit/readiness.ts";
import type { Snapshot } from "./snapshot.ts";

export const PEER_AUTHENTICATION_NAME = "default";
export const LIMITADOR_DEPLOYMENT = serverName(MANAGED_LIMITADOR_NAME);

const POD_LABELS = ["spec", "template", "metadata", "labels"];
const INJECT_LABEL = "sidecar.istio.io/inject";

export function wantsMtls({ mtls }: KuadrantSpec): boolean {
  return mtls?.enable === true && mtls.limitador !== false;
}

interface Mesh {
  kuadrant: KubeObject;
  spec: KuadrantSpec;
  snapshot: Snapshot;
  gateways: GatewayPlan[];
  limits: LimitsPlan;
}

export interface MeshPlan {
  writes: Write[];
  deployment: KubeObject | undefined;
  podLabels: PodLabels;
}

/** Limitador joins the mesh only while some gateway may call it. */
export function planMesh(mesh: Mesh): MeshPlan {
  const { kuadrant, spec, snapshot, gateways, limits } = mesh;
  const on = wantsMtls(spec) && gateways.some(mayCallLimitador);
  const reported = fieldAt(kuadrant, ["status", "mtlsLimitador"]) === true;
  const deployment = inNamespaceOf(kuadrant, snapshot.limitadorDeployments);
  const isLabelled = snapshot.installed.istio && limits.limitador && !limits.limitador.problem;
  const labelling = isLabelled && deployment ? labelPods(deployment, on) : undefined;
  const podLabels = {
    areWritten: sameJson(labelling?.observed, labelling?.desired),
    fitMtls: !labelling || on === (fieldAt(deployment, [...POD_LABELS, INJECT_LABEL]) === "true"),
  };
  const writes = present([
    reported !== on && updateStatus(kuadrant, { mtlsLimitador: on }),
    labelling,
    snapshot.installed.istio && writePeerAuthentication(mesh, on),
  ]);
  return { writes, deployment, podLabels };
}

function mayCallLimitador(plan: GatewayPlan): boolean {
  const hasPolicies = plan.paths.some(({ effectives }) => effectives.length > 0);
  return hasPolicies || (plan.frozen ? hasCluster(plan) : plan.sets.length > 0);
}

function labelPods(deployment: KubeObject, on: boolean): Write {
  const labels = { ...recordAt(deployment, POD_LABELS), ...MANAGED_LABEL, [INJECT_LABEL]: String(on) };
  return updateField(deployment, POD_LABELS, labels);
}

/** It is created and deleted, but never updated, so a team can adjust it. */
function writePeerAuthentication({ kuadrant, spec, snapshot, gateways }: Mesh, on: boolean): Write | undefined {
  const stored = inNamespaceOf(kuadrant, snapshot.peerAuthentications);
  if (stored) {
    const ours = hasLabels(stored, MANAGED_LABEL) && controllerOf(stored)?.kind === kuadrant.kind;
    // Authorino may still serve a frozen gateway, and the same object protects it.
    const guardsAuthorino = spec.mtls?.enable && gateways.some(({ frozen }) => frozen);
    return ours && !on && !guardsAuthorino ? remove(stored) : undefined;
  }
  if (!on) return undefined;
  const { namespace } = kuadrant.metadata;
  const ownerReferences = [controllerReference(kuadrant)];
  return create({
    ...kinds.PeerAuthentication,
    metadata: { namespace, name: PEER_AUTHENTICATION_NAME, labels: MANAGED_LABEL, ownerReferences },
    spec: { selector: { matchLabels: MANAGED_LABEL }, mtls: { mode: "STRICT" } },
  });
}

function inNamespaceOf(kuadrant: KubeObject, objects: KubeObject[]): KubeObject | undefined {
  return objects.find(({ metadata }) => metadata.namespace === kuadrant.metadata.namespace);
}
