// Small models of Kubernetes' own controllers, for the in-memory client. Each call takes one step, as the real ones do.
import { admit } from "../../../functions/admission/index.ts";
import { jobController } from "../../../scripts/sandbox/stand-ins.ts";
import { isReady } from "../../../shared/api/conditions.ts";
import { controllerReference, isControlledBy } from "../../../shared/api/object.ts";
import { sumOf } from "../../../shared/util/collections.ts";
import { sha256 } from "../../../shared/util/hash.ts";
import { sameJson } from "../../../shared/util/json.ts";
import { object } from "../objects.ts";
import { MemoryGates } from "./memory-gates.ts";

const REVISION = "deployment.kubernetes.io/revision";
const HASH = "controller-revision-hash";

/** A pod with this image starts, but is never ready. */
export const BROKEN_IMAGE = "broken";

const hashOf = ({ spec }) => sha256(JSON.stringify(spec.template)).slice(0, 8);
export const revisionOf = ({ metadata }) => Number(metadata.annotations[REVISION]);
const replicasOf = ({ spec }) => spec.replicas;

/** `gates` and the webhook beside Deployments, ReplicaSets, StatefulSets, a scheduler and a kubelet. */
export class RollingGates extends MemoryGates {
  standIns = [jobController];
  #made = 0;

  /** As `kubectl apply` would, it keeps the annotation that the controller has added. */
  async put(...objects) {
    for (const item of objects) {
      const revision = (await this.client.get(item))?.metadata.annotations?.[REVISION];
      const annotations = { ...item.metadata.annotations, [REVISION]: revision };
      this.client.put({ ...item, metadata: { ...item.metadata, annotations } });
    }
  }

  async settle(...objects) {
    await this.put(...objects);
    const reconciles = [];
    do reconciles.push(...(await super.settle()));
    while (await this.runControllers());
    return reconciles;
  }

  /** Returns whether anything changed. */
  async runControllers() {
    const before = this.client.all();
    for (const deployment of this.all("Deployment")) this.#rollOut(deployment);
    for (const set of this.all("ReplicaSet")) await this.#keepReplicas(set);
    for (const set of this.all("StatefulSet")) await this.#keepOrdinals(set);
    for (const pod of this.all("Pod")) this.#start(pod);
    const after = this.client.all();
    return after.length !== before.length || after.some((stored, index) => stored !== before[index]);
  }

  owned = (kind, owner) => this.all(kind).filter((stored) => isControlledBy(stored, owner));

  #save(stored, changes) {
    const desired = { ...stored, ...changes };
    return sameJson(stored, desired) ? stored : this.client.put(desired);
  }

  #scale = (set, replicas) => this.#save(set, { spec: { ...set.spec, replicas } });

  #annotate(stored, annotations) {
    const metadata = { ...stored.metadata, annotations: { ...stored.metadata.annotations, ...annotations } };
    return this.#save(stored, { metadata });
  }

  /** A rolling update with one pod of surge and none unavailable. */
  #rollOut(deployment) {
    const hash = hashOf(deployment);
    const name = `${deployment.metadata.name}-${hash}`;
    const sets = this.owned("ReplicaSet", deployment);
    const old = sets.filter(({ metadata }) => metadata.name !== name);
    let newest = sets.find(({ metadata }) => metadata.name === name);
    const revision = String(Math.max(newest ? revisionOf(newest) : 1, ...old.map((set) => revisionOf(set) + 1)));
    const { template } = deployment.spec;
    const labels = { ...template.metadata.labels, "pod-template-hash": hash };
    newest ??= this.client.put(
      object(`ReplicaSet shop/${name}`, {
        metadata: { ownerReferences: [controllerReference(deployment)] },
        spec: { replicas: 0, template: { ...template, metadata: { ...template.metadata, labels } } },
      }),
    );
    newest = this.#annotate(newest, { ...deployment.metadata.annotations, [REVISION]: revision });
    const status = { observedGeneration: deployment.metadata.generation };
    this.#save(this.#annotate(deployment, { [REVISION]: revision }), { status });

    const wanted = replicasOf(deployment);
    const room = wanted + 1 - sumOf([newest, ...old], replicasOf);
    const replicas = Math.min(wanted, replicasOf(newest) + Math.max(0, room));
    if (replicas !== replicasOf(newest)) return void this.#scale(newest, replicas);
    const available = (set) => Math.min(replicasOf(set), set.status?.availableReplicas ?? 0);
    if (sumOf(old, replicasOf) + available(newest) <= wanted) return;
    const unhealthy = old.find((set) => available(set) < replicasOf(set));
    const shrinking = unhealthy ?? old.find(replicasOf);
    if (shrinking) this.#scale(shrinking, replicasOf(shrinking) - 1);
  }

  async #keepReplicas(set) {
    const pods = this.owned("Pod", set).sort((left, right) => isReady(right) - isReady(left));
    for (const pod of pods.slice(replicasOf(set))) this.client.remove(pod);
    if (pods.length < replicasOf(set)) await this.createPod(set, `${set.metadata.name}-${this.#made}`);
    const availableReplicas = this.owned("Pod", set).filter(isReady).length;
    this.#save(set, { status: { observedGeneration: set.metadata.generation, availableReplicas } });
  }

  /** `OrderedReady`: nothing is replaced or removed while a pod before it is not ready. */
  async #keepOrdinals(set) {
    const updateRevision = `${set.metadata.name}-${hashOf(set)}`;
    const pods = this.owned("Pod", set);
    const isUpdated = ({ metadata }) => metadata.labels[HASH] === updateRevision;
    const names = Array.from({ length: replicasOf(set) }, (_, ordinal) => `${set.metadata.name}-${ordinal}`);
    const podNamed = (name) => pods.find(({ metadata }) => metadata.name === name);
    const awaited = names.find((name) => !podNamed(name) || !isReady(podNamed(name)));
    const surplus = pods.findLast(({ metadata }) => !names.includes(metadata.name));
    const doomed = !awaited && (surplus ?? names.map(podNamed).findLast((pod) => !isUpdated(pod)));
    if (doomed) this.client.remove(doomed);
    if (awaited && !podNamed(awaited)) await this.createPod(set, awaited, { [HASH]: updateRevision });

    const now = this.owned("Pod", set);
    const status = {
      observedGeneration: set.metadata.generation,
      availableReplicas: now.filter(isReady).length,
      updatedReplicas: now.filter(isUpdated).length,
      updateRevision,
      currentRevision: now.every(isUpdated) ? updateRevision : set.status?.currentRevision,
    };
    this.#save(set, { status });
  }

  async createPod(owner, name, labels = {}) {
    const { template } = owner.spec;
    const metadata = {
      ...template.metadata,
      labels: { ...template.metadata.labels, ...labels },
      ownerReferences: [controllerReference(owner)],
    };
    const admittedAt = new Date(this.now.getTime() + this.#made++);
    const readers = { live: this.client, cached: this.client };
    const { pod } = await admit({ metadata, spec: template.spec }, "shop", readers, this.settings, admittedAt);
    return this.client.put(object(`Pod shop/${name}`, pod));
  }

  #start(pod) {
    if (pod.spec.schedulingGates || pod.spec.nodeName) return;
    const ready = pod.spec.containers[0].image === BROKEN_IMAGE ? "False" : "True";
    const status = { phase: "Running", conditions: [{ type: "Ready", status: ready }] };
    this.#save(pod, { spec: { ...pod.spec, nodeName: "node" }, status });
  }
}
