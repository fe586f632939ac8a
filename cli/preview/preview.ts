// Runs the production functions and engine in memory, over files or a cluster, until they change nothing more.
import { Refusal } from "../../functions/admission/inspect.ts";
import { type Decisions, decide, GATEWAY_OBJECT_KINDS } from "../../functions/data-plane/inspect.ts";
import { discoveryMs } from "../../functions/gates/inspect.ts";
import { createReconcilers } from "../../functions/index.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { type SettledReconcile, settle } from "../../shared/engine/settle.ts";
import { write } from "../../shared/engine/steps.ts";
import { Cache } from "../../shared/kube/cache.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { targetOf } from "../../shared/kube/writes.ts";
import { decideCluster, type ListenerDecisions, type Removal } from "../../shared/listener-policies/inspect.ts";
import { isChosen, readSettings, type Settings } from "../../shared/runtime/settings.ts";
import { indexBy, present, sortBy, unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { Findings } from "../manifests/findings.ts";
import { readObjects } from "../manifests/intake.ts";
import { referenceTypos } from "../manifests/typos/references.ts";
import { withAssumptions } from "./assumptions.ts";
import { AUTHORINO_KINDS, previewStandIns } from "./controllers.ts";
import { countAttachedRoutes, updateGatewayStatuses } from "./gateway-status.ts";
import { layOver } from "./overlay.ts";
import { OverlayClient } from "./overlay-client.ts";
import { admitBarePod, isBarePod, makesPods, startPod } from "./pods.ts";
import { LISTENER_POLICY_KINDS } from "./policies.ts";

/** Files are planned at a fixed time, so that the same files always give the same output. */
const EPOCH = Date.parse("2000-01-01T00:00:00Z");

export type Change = { ref: Ref; before: KubeObject | undefined; after: KubeObject | undefined };

const needsAuthorino = ({ kind }: KubeObject): boolean => kind.startsWith("Auth");

export class Preview {
  findings = new Findings();
  readonly settings: Settings = readSettings(process.env);
  readonly client: OverlayClient;
  /** The user's objects, and the pod that each of their workloads would get. */
  objects: KubeObject[] = [];
  readonly pods = new Map<KubeObject, KubeObject>();
  now = new Date();
  /** The decisions on what was stored before the functions ran. Undefined if that cannot have held a gateway's objects. */
  before: Decisions | undefined;
  /** The Certificates and DNSRecords that the functions delete or replace. */
  removals: Removal[] = [];
  #reconciles: SettledReconcile[] = [];
  readonly #cache = new Cache();
  #hasRun = false;
  readonly #missingKinds: Kind[] = [];
  /** The objects of the last `load`, with those that were assumed. */
  #applied: KubeObject[] = [];
  /** Why the webhook refuses the pods of a workload. */
  readonly #refusals = new Map<string, string>();

  constructor(readonly cluster: Reader | undefined) {
    this.client = new OverlayClient(cluster, () => this.now, this.#missingKinds);
  }

  /** Takes the present state as the starting point, so that all findings and changes from here on are those of the next files. */
  startOver(): void {
    this.findings = new Findings();
    this.#reconciles = [];
    this.pods.clear();
    this.client.forgetWrites();
  }

  /** On a cluster the files are laid over it. Otherwise what they lack is assumed, and they replace those of an earlier call. */
  async load(paths: string[], namespace: string, { mayBeEmpty = false } = {}): Promise<void> {
    const { client, findings } = this;
    const given = await readObjects(paths, namespace, findings, mayBeEmpty);
    const earlier = indexBy(this.#applied, formatRef);
    if (this.cluster) this.objects = given;
    else this.#replaceFiles(given);
    const hasDns = [...this.objects, ...((await client.list(kinds.DNSPolicy)) ?? [])].some(
      ({ kind }) => kind === kinds.DNSPolicy.kind,
    );
    const routesBefore = hasDns && (this.cluster || earlier.size > 0) ? await countAttachedRoutes(client) : undefined;
    const wanted = new Set(this.#applied.map(formatRef));
    for (const [id, object] of earlier) if (!wanted.has(id)) client.remove(object);

    const changed: KubeObject[] = [];
    for (const object of this.cluster ? this.objects : this.#applied) {
      if (!(await client.serves(object))) {
        findings.report(newProblem(object, "MissingCrd", `the cluster does not have the CRD of ${object.kind}`));
        continue;
      }
      const { stored, keepsPods } = await layOver(client, object, earlier.get(formatRef(object)));
      if (!keepsPods || !this.cluster) changed.push(stored);
    }
    if (hasDns) await updateGatewayStatuses(client, routesBefore, findings, this.now);
    for (const workload of changed.filter((one) => makesPods(one) || isBarePod(one))) await this.#admit(workload);
  }

  #replaceFiles(given: KubeObject[]): void {
    const { findings } = this;
    const ids = new Set(given.map(formatRef));
    const gone = this.objects.filter((object) => !ids.has(formatRef(object)));
    // An object stays as it was if the API server refuses its new version.
    const kept = gone.filter((object) => findings.refused.includes(formatRef(object)));
    this.objects = [...given, ...kept];
    const typos = referenceTypos(this.objects);
    for (const { problem } of typos) findings.report(problem);
    const absent = new Set([...gone.map(formatRef), ...present(typos.map(({ missing }) => missing))]);
    const hadAuth = this.#applied.some(needsAuthorino);
    this.#applied = withAssumptions(this.objects, absent, this.settings, findings);

    const times = this.objects.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? "") + 1000 || 0);
    this.now = new Date(
      times.reduce((latest, time) => Math.max(latest, time), this.#hasRun ? this.now.getTime() + 1000 : EPOCH),
    );
    // Files that use no auth get no Authorino.
    this.#missingKinds.splice(0, Infinity, ...(hadAuth || this.objects.some(needsAuthorino) ? [] : AUTHORINO_KINDS));
  }

  async #admit(workload: KubeObject): Promise<void> {
    const report = (code: string, severity: Problem["severity"], message: string): void =>
      this.findings.report(newProblem(workload, code, message, { severity }));
    try {
      const start = isBarePod(workload) ? admitBarePod : startPod;
      const { pod, warnings } = await start(this.client, workload, this.settings, this.now);
      if (pod) this.pods.set(workload, pod);
      for (const warning of warnings) report("AdmissionWarning", "warning", warning);
    } catch (error) {
      if (error instanceof Refusal) this.#refusals.set(formatRef(workload), error.message);
      // What the files lack may well be in the cluster.
      const isMissing = error instanceof Refusal && error.code === 404;
      const subject = isBarePod(workload) ? "it is" : "its pods are";
      report("PodsRefused", isMissing ? "warning" : "error", `${subject} refused: ${messageOf(error)}`);
    }
  }

  /** Why the webhook would refuse a new pod of this workload. On a cluster, asking adds such a pod to the preview. */
  async refusalOf(workload: KubeObject): Promise<string | undefined> {
    if (this.cluster && makesPods(workload)) await this.#admit(workload);
    return this.#refusals.get(formatRef(workload));
  }

  /** No Job ever ends here, so a pod with checks stays gated. */
  async run(): Promise<void> {
    const hasStored =
      this.cluster ?? this.objects.some(({ kind }) => GATEWAY_OBJECT_KINDS.some((one) => one.kind === kind));
    this.#hasRun = true;
    this.before = hasStored ? await this.decisions() : undefined;
    this.removals = (await this.listenerDecisions()).flatMap(({ removals }) => removals);
    // A preview queries no server, so metrics keep the values that they have.
    const functions = createReconcilers(this.settings).filter(({ name }) => name !== "metrics");
    const standIns = previewStandIns.map((standIn) => this.#forNewObjects(standIn));
    const rest = async (): Promise<void> => {
      const reconciles = await settle([...standIns, ...functions], this.client, { now: this.now, cache: this.#cache });
      this.#reconciles.push(...reconciles.filter(({ reconciler }) => functions.includes(reconciler)));
    };
    await rest();
    // Time then jumps to when the apps have stopped waiting for their other workloads.
    if (this.pods.size === 0 || !(await this.client.list(kinds.KeptnAppCreationRequest))?.length) return;
    this.now = new Date(this.now.getTime() + (await discoveryMs(this)));
    await rest();
  }

  /** A stand-in, which writes in one step, must not touch an object that the real controller has already seen. */
  #forNewObjects(standIn: Reconciler<KubeObject[]>): Reconciler<KubeObject[]> {
    const { client } = this;
    return {
      ...standIn,
      *reconcile(objects, context) {
        const writes = standIn.reconcile(objects, context).next().value?.writes ?? [];
        yield* write(writes.filter((one) => client.isNew(targetOf(one))));
      },
    };
  }

  errors(): string[] {
    return unique(this.#reconciles.flatMap(({ errors }) => errors));
  }

  /** What the functions found wrong once they had settled. */
  problems(): Problem[] {
    const latest = indexBy(this.#reconciles, ({ reconciler, key }) => `${reconciler.name} ${key}`);
    return [...latest.values()].flatMap(({ problems }) => problems);
  }

  /** The objects that Sluice wrote, in the order of their names. */
  async changes(): Promise<Change[]> {
    const written = this.#reconciles.flatMap((reconcile) => reconcile.written);
    const refs = sortBy(indexBy(written, formatRef).values(), formatRef);
    const changes = refs.map(async (ref) => ({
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
