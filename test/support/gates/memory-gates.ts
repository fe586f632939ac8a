import { podsOf } from "../../../cli/on-call/pods.ts";
import { makesPods, startPod } from "../../../cli/preview/pods.ts";
import { gates } from "../../../functions/gates/index.ts";
import { requestsToRelease, requestsToRetry } from "../../../functions/gates/inspect.ts";
import { kubelet, memoryStandIns } from "../../../scripts/sandbox/stand-ins.ts";
import { runReconcile } from "../../../shared/engine/run.ts";
import { settle } from "../../../shared/engine/settle.ts";
import { MemoryClient } from "../../../shared/kube/memory-client.ts";
import { readSettings } from "../../../shared/runtime/settings.ts";
import { NOW } from "../memory.ts";
import { object } from "../objects.ts";
import { describeEvent, optedIn, podStates } from "./keptn.ts";

/** The webhook and `gates` on the in-memory client, with a clock that moves only when told to. */
export class MemoryGates {
  now = NOW;
  client = new MemoryClient({ now: () => this.now });
  standIns = [...memoryStandIns, kubelet];
  #pods = 0;

  constructor(variables = {}) {
    this.settings = readSettings(variables);
    this.gates = gates(this.settings);
    this.client.put(optedIn());
  }

  all = (kind) => this.client.all().filter((stored) => stored.kind === kind);
  names = (kind) => this.all(kind).map(({ metadata }) => metadata.name);
  get = (reference) => this.client.get(object(reference));
  pods = () => podStates(this.all("Pod"));
  events = () => this.all("Event").map(describeEvent);
  reconcile = (client = this.client, mustStop = undefined) =>
    runReconcile(this.gates, "shop", client, { now: this.now, mustStop });

  /** Each workload gets one more pod. */
  async put(...objects) {
    for (const item of objects) {
      const stored = this.client.put(item);
      const admittedAt = new Date(this.now.getTime() + this.#pods);
      if (makesPods(stored)) await startPod(this.client, stored, this.settings, admittedAt, `${this.#pods++}`);
    }
  }

  async settle(...objects) {
    await this.put(...objects);
    const reconciles = await settle([this.gates, ...this.standIns], this.client, { now: this.now });
    return reconciles.filter(({ reconciler }) => reconciler === this.gates);
  }

  tick(seconds) {
    this.now = new Date(this.now.getTime() + seconds * 1000);
  }

  after(seconds, ...objects) {
    this.tick(seconds);
    return this.settle(...objects);
  }

  /** What `sluice retry` and `sluice release` do. Both return the reason if they refuse. */
  retry = (reference) => this.#ask(reference, requestsToRetry);
  release = (reference, reason) =>
    this.#ask(reference, (...subject) => requestsToRelease(...subject, "on-call", reason));

  async #ask(reference, requestsFor) {
    const stored = await this.get(reference);
    const { value = [], problem } = await requestsFor(this, stored, await podsOf(this.client, stored));
    for (const { write } of value) await this.client.write(write);
    return problem;
  }

  remove(kind, which = () => true) {
    for (const stored of this.all(kind).filter(which)) this.client.remove(stored);
  }

  endJob(job, type = "Complete") {
    this.client.put({ ...job, status: { conditions: [{ type, status: "True" }] } });
  }
}
