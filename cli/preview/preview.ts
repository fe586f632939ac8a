// The cluster in memory that the commands work on: load files into it, run the functions, and ask what they decided.

import { type Decisions, decide, GATEWAY_OBJECT_KINDS } from "../../functions/data-plane/inspect.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { activeKuadrant } from "../../shared/kuadrant/installation.ts";
import { Cache } from "../../shared/kube/cache.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { decideCluster, type ListenerDecisions, type Removal } from "../../shared/listener-policies/inspect.ts";
import { isChosen, readSettings, type Settings } from "../../shared/runtime/settings.ts";
import { type Config, readConfig } from "../manifests/config.ts";
import { Findings } from "../manifests/findings.ts";
import { readObjects } from "../manifests/intake.ts";
import type { ReadOptions } from "../manifests/sources.ts";
import { admitWorkload } from "./admission.ts";
import { applyObjects } from "./apply.ts";
import { type FileSet, kindsNotInstalled, replaceFiles, timeOfApply } from "./file-set.ts";
import { OverlayClient } from "./overlay-client.ts";
import { makesPods } from "./pods.ts";
import { LISTENER_POLICY_KINDS } from "./policies.ts";
import { type RunResult, runFunctions } from "./run.ts";

export type Change = { ref: Ref; before: KubeObject | undefined; after: KubeObject | undefined };

export class Preview {
  findings = new Findings();
  readonly settings: Settings = readSettings(process.env);
  readonly client: OverlayClient;
  /** The pod that each of the user's workloads would get. */
  readonly pods = new Map<KubeObject, KubeObject>();
  /** That of the files, once some are loaded. */
  config: Config | undefined;
  now = new Date();
  /** The decisions on what was stored before the functions ran. Undefined if no gateway's objects can have been stored. */
  before: Decisions | undefined;
  /** The Certificates and DNSRecords that the functions delete or replace. */
  removals: Removal[] = [];
  #files: FileSet = { objects: [], applied: [] };
  #lastRun: RunResult | undefined;
  readonly #cache = new Cache();
  readonly #missingKinds: Kind[] = [];
  /** Why the webhook refuses the pods of a workload. */
  readonly #refusals = new Map<string, string>();

  constructor(readonly cluster: Reader | undefined) {
    this.client = new OverlayClient(cluster, () => this.now, this.#missingKinds);
  }

  /** The user's objects. */
  get objects(): KubeObject[] {
    return this.#files.objects;
  }

  /** Takes the present state as the starting point, so that all findings and changes from here on are those of the next files. */
  startOver(): void {
    this.findings = new Findings();
    this.pods.clear();
    this.client.forgetWrites();
  }

  async load(filename: string[], options: ReadOptions): Promise<void> {
    this.config = readConfig(filename);
    await this.apply(await readObjects(filename, this.config, options, this.findings));
  }

  /** On a cluster the objects are laid over it. Otherwise what they lack is assumed, and they replace those of an earlier call. */
  async apply(given: KubeObject[]): Promise<void> {
    const earlier = this.#files;
    if (this.cluster) {
      this.#files = { objects: given, applied: given };
    } else {
      this.#files = replaceFiles(earlier, given, this.settings, this.findings);
      this.#assumeKuadrantNamespace();
      this.now = timeOfApply(this.#files, this.#lastRun && this.now);
      this.#missingKinds.splice(0, Infinity, ...kindsNotInstalled([...earlier.objects, ...this.objects]));
    }
    for (const workload of await applyObjects(this, this.#files.applied, earlier.applied)) await this.#admit(workload);
  }

  /** Files do not say how the cluster's Sluice is set up. */
  #assumeKuadrantNamespace(): void {
    const kuadrants = this.objects.filter(({ kind }) => kind === kinds.Kuadrant.kind);
    const namespace = kuadrants[0]?.metadata.namespace;
    if (!namespace || process.env.SLUICE_KUADRANT_NAMESPACE || activeKuadrant(kuadrants, this.settings)) return;
    this.settings.SLUICE_KUADRANT_NAMESPACE = namespace;
    this.findings.assume(`Sluice runs in the namespace ${namespace}, or with SLUICE_KUADRANT_NAMESPACE=${namespace}`);
  }

  async #admit(workload: KubeObject): Promise<void> {
    const { pod, refusal, problems } = await admitWorkload(this.client, workload, this.settings, this.now);
    if (pod) this.pods.set(workload, pod);
    if (refusal) this.#refusals.set(formatRef(workload), refusal);
    for (const problem of problems) this.findings.report(problem);
  }

  /** Why the webhook would refuse a new pod of this workload. On a cluster, asking adds such a pod to the preview. */
  async refusalOf(workload: KubeObject): Promise<string | undefined> {
    if (this.cluster && makesPods(workload)) await this.#admit(workload);
    return this.#refusals.get(formatRef(workload));
  }

  async run(): Promise<void> {
    const hasStored =
      this.cluster ?? this.objects.some(({ kind }) => GATEWAY_OBJECT_KINDS.some((one) => one.kind === kind));
    this.before = hasStored ? await this.decisions() : undefined;
    this.removals = (await this.listenerDecisions()).flatMap(({ removals }) => removals);
    this.#lastRun = await runFunctions(this, this.#cache);
  }

  errors(): string[] {
    return this.#lastRun?.errors ?? [];
  }

  problems(): Problem[] {
    return this.#lastRun?.problems ?? [];
  }

  /** The objects that the last run wrote, in the order of their names. */
  async changes(): Promise<Change[]> {
    const changes = (this.#lastRun?.written ?? []).map(async (ref) => ({
      ref,
      before: this.client.before(ref),
      after: await this.client.get(ref),
    }));
    return (await Promise.all(changes)).filter(({ before, after }) => before ?? after);
  }

  decisions(): Promise<Decisions> {
    return decide(this.client, this.settings, this.#cache);
  }

  async listenerDecisions(): Promise<ListenerDecisions[]> {
    const chosen = LISTENER_POLICY_KINDS.filter(({ name }) => isChosen(this.settings, name));
    return (await Promise.all(chosen.map((kind) => decideCluster(kind, this.client, this.settings)))).flat();
  }
}
