import { makesPods, startPod } from "../../cli/preview/pods.ts";
import { gates } from "../../functions/gates/index.ts";
import { memoryStandIns } from "../../infra/sandbox/stand-ins.ts";
import { runPass } from "../../shared/engine/pass.ts";
import { settle } from "../../shared/engine/settle.ts";
import { readSettings } from "../../shared/settings.ts";
import { MemoryStore } from "../../shared/stores/memory-store.ts";
import { describeEvent, optedIn, podStates } from "./keptn.ts";
import { NOW } from "./memory.ts";
import { object } from "./objects.ts";

/** The webhook and `gates` on the in-memory store, with a clock that moves only when told to. */
export class MemoryGates {
  now = NOW;
  store = new MemoryStore({ now: () => this.now });
  standIns = memoryStandIns;
  #pods = 0;

  constructor(variables = {}) {
    this.settings = readSettings(variables);
    this.gates = gates(this.settings);
    this.store.put(optedIn());
  }

  all = (kind) => this.store.all().filter((stored) => stored.kind === kind);
  names = (kind) => this.all(kind).map(({ metadata }) => metadata.name);
  get = (reference) => this.store.get(object(reference));
  pods = () => podStates(this.all("Pod"));
  events = () => this.all("Event").map(describeEvent);
  pass = (store = this.store, mustStop = undefined) => runPass(this.gates, "shop", store, { now: this.now, mustStop });

  /** Each workload gets one more pod. */
  async put(...objects) {
    for (const item of objects) {
      const stored = this.store.put(item);
      if (makesPods(stored)) await startPod(this.store, stored, this.settings, `${this.#pods++}`);
    }
  }

  async settle(...objects) {
    await this.put(...objects);
    const passes = await settle([this.gates, ...this.standIns], this.store, { now: this.now });
    return passes.filter(({ reconciler }) => reconciler === this.gates);
  }

  tick(seconds) {
    this.now = new Date(this.now.getTime() + seconds * 1000);
  }

  after(seconds, ...objects) {
    this.tick(seconds);
    return this.settle(...objects);
  }

  remove(kind, which = () => true) {
    for (const stored of this.all(kind).filter(which)) this.store.remove(stored);
  }

  endJob(job, type = "Complete") {
    this.store.put({ ...job, status: { conditions: [{ type, status: "True" }] } });
  }
}
