import { kinds } from "../../shared/api/kinds.ts";
import type { KuadrantSpec } from "../../shared/api/kuadrant/kuadrant.ts";
import { serverName } from "../../shared/api/kuadrant/limitador.ts";
import { controllerOf, controllerReference, hasLabels, type KubeObject } from "../../shared/api/object.ts";
import { MANAGED_LIMITADOR_NAME } from "../../shared/kuadrant/installation.ts";
import { create, remove, updateField, updateStatus, type Write } from "../../shared/kube/writes.ts";
import { present } from "../../shared/util/collections.ts";
import { fieldAt, recordAt } from "../../shared/util/json.ts";
import { type GatewayPlan, hasCluster } from "./gateway-plan.ts";
import { MANAGED_LABEL } from "./providers/gateway-objects.ts";
import type { LimitsPlan } from "./rate-limit/limitador.ts";
import type { Snapshot } from "./snapshot.ts";

export const PEER_AUTHENTICATION_NAME = "default";
export const LIMITADOR_DEPLOYMENT = serverName(MANAGED_LIMITADOR_NAME);

const POD_LABELS = ["spec", "template", "metadata", "labels"];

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

/** Limitador joins the mesh only while some gateway may call it. */
export function mtlsWrites(mesh: Mesh): Write[] {
  const { kuadrant, spec, snapshot, gateways, limits } = mesh;
  const { limitador } = limits;
  const on = wantsMtls(spec) && gateways.some(mayCallLimitador);
  const reported = fieldAt(kuadrant, ["status", "mtlsLimitador"]) === true;
  const deployment =
    limitador && !limitador.problem ? inNamespaceOf(kuadrant, snapshot.limitadorDeployments) : undefined;
  return present([
    reported !== on && updateStatus(kuadrant, { mtlsLimitador: on }),
    snapshot.installed.istio && deployment && labelPods(deployment, on),
    snapshot.installed.istio && writePeerAuthentication(mesh, on),
  ]);
}

function mayCallLimitador(plan: GatewayPlan): boolean {
  const hasPolicies = plan.paths.some(({ effectives }) => effectives.length > 0);
  return hasPolicies || (plan.frozen ? hasCluster(plan) : plan.sets.length > 0);
}

function labelPods(deployment: KubeObject, on: boolean): Write {
  const labels = { ...recordAt(deployment, POD_LABELS), ...MANAGED_LABEL, "sidecar.istio.io/inject": String(on) };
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
