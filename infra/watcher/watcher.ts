import { crdNameOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Metadata, qualifiedName, splitQualifiedName } from "../../shared/api/object.ts";
import { singletonKeys, type Watch, type WatchedFunction } from "../../shared/engine/reconciler.ts";
import type { Seen } from "../../shared/kube/client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { groupOfMessage, type Message, newMessage, signed } from "../../shared/queues/message.ts";
import type { Queue } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import type { Metrics } from "../../shared/runtime/metrics.ts";
import { groupBy, indexBy, unique } from "../../shared/util/collections.ts";
import { Coalescer } from "./coalescer.ts";
import { MetadataStream, type StreamListener } from "./metadata-stream.ts";

type Target = Pick<Message, "function" | "key">;
type Subscription = Watch & { function: string };
/** All that the watcher remembers of an object. */
type WatchedObject = { version: string | undefined; generation: number | string | undefined; targets: Target[] };
type Entry = [name: string, object: WatchedObject];
type Index = Map<string, WatchedObject>;

const CRDS = { kind: kinds.CustomResourceDefinition };

/** How long the first resync waits for kinds that are slow to list. */
const FIRST_LISTS_MS = 3000;

interface WatcherOptions {
  connection: Connection;
  reconcilers: WatchedFunction[];
  queue: Queue;
  /** The name that each message gets. */
  cluster?: string;
  /** The cluster's own, which signs each message. */
  token?: string;
  log: Log;
  metrics?: Metrics;
  resyncSeconds: number;
}

/** Turns changes in the cluster into messages, by the watches that the functions declare. It keeps no object bodies. */
export class Watcher {
  readonly #coalescer: Coalescer;
  readonly #singletons: Target[];
  readonly #streams: MetadataStream<unknown>[] = [];
  /** For each function, how many watched objects have each of its keys. */
  readonly #keyCounts = new Map<string, Map<string, number>>();
  /** For each function that can use a watched view, its watches that cover a whole kind. */
  readonly #wholeKinds = new Map<string, MetadataStream<unknown>[]>();
  readonly #newMessage: (name: string, key: string, cause: string) => Message;
  readonly #resyncTimer: NodeJS.Timeout;
  /** Set until the first resync. One for each kind's first list would reconcile every key several times. */
  #startTimer: NodeJS.Timeout | undefined = setTimeout(() => this.#start(), FIRST_LISTS_MS);

  constructor(options: WatcherOptions) {
    const { connection, reconcilers, queue, cluster, token, log, metrics, resyncSeconds } = options;
    this.#newMessage = (name, key, cause) => signed(newMessage(name, key, cause, cluster), token);
    this.#coalescer = new Coalescer(queue, log, metrics);
    this.#singletons = reconcilers.flatMap((one) => singletonKeys(one).map((key) => ({ function: one.name, key })));

    for (const { name } of reconcilers.filter((one) => one.usesWatchedView)) this.#wholeKinds.set(name, []);
    const subscriptions = reconcilers.flatMap(({ name, watches }) =>
      watches.map((one) => ({ ...one, function: name })),
    );
    for (const group of groupBy(subscriptions, ({ kind, selector }) => JSON.stringify([kind, selector])).values()) {
      const [source] = group;
      if (!source) continue;
      const listener = this.#keyListener(source.kind, group);
      const stream = new MetadataStream(connection, source, listener, log, metrics);
      this.#streams.push(stream);
      if (!source.selector) for (const watch of group) this.#wholeKinds.get(watch.function)?.push(stream);
    }
    this.#streams.push(new MetadataStream(connection, CRDS, this.#crdListener(), log, metrics));
    for (const stream of this.#streams) void stream.run();

    this.#resyncTimer = setInterval(() => this.#resync(this.#knownTargets(), "periodic resync"), resyncSeconds * 1000);
  }

  isReady(): boolean {
    return this.#streams.every((stream) => stream.served !== undefined);
  }

  stop(): void {
    clearInterval(this.#resyncTimer);
    clearTimeout(this.#startTimer);
    for (const stream of this.#streams) stream.stop();
    this.#coalescer.stop();
  }

  #keyListener(kind: Kind, subscriptions: Subscription[]): StreamListener<Entry> {
    const index: Index = new Map();
    const targetsOf = (metadata: Metadata): Target[] =>
      subscriptions.flatMap((watch) =>
        (watch.keys?.(metadata) ?? []).map((key) => ({ function: watch.function, key })),
      );
    const specAnnotations = subscriptions.flatMap((watch) => watch.specAnnotations ?? []);
    const generationOf = ({ generation, annotations }: Metadata): WatchedObject["generation"] =>
      specAnnotations.some((name) => annotations?.[name])
        ? [generation, ...specAnnotations.map((name) => annotations?.[name])].join()
        : generation;
    const entryOf = (metadata: Metadata): Entry => [
      qualifiedName(metadata),
      { version: metadata.resourceVersion, generation: generationOf(metadata), targets: targetsOf(metadata) },
    ];
    return {
      keep: entryOf,
      listed: (entries, hasCrdChanged) => {
        // The previous keys are woken too, to cover objects that were deleted while the watch was down.
        const before = new Map(index);
        index.clear();
        for (const [name, object] of entries) index.set(name, object);
        this.#count(targetsIn(before), targetsIn(index));
        if (this.#startTimer) return this.#startIfListed();
        const changed = [...before.keys(), ...index.keys()].filter(
          (name) => before.get(name)?.version !== index.get(name)?.version,
        );
        const readers = hasCrdChanged
          ? subscriptions.flatMap((watch) => this.#knownTargetsOf(watch.function))
          : this.#readersOf(subscriptions, changed);
        this.#resync([...targetsIn(before), ...targetsIn(index), ...readers], `${kind.kind} listed`);
      },
      changed: (change, metadata) => {
        const [name, object] = entryOf(metadata);
        const before = index.get(name);
        if (change === "deleted") index.delete(name);
        else index.set(name, object);
        this.#count(before?.targets ?? [], index.get(name)?.targets ?? []);
        const hasNewSpec = change !== "modified" || object.generation !== before?.generation;
        const ignores = (watch: Subscription): boolean | undefined =>
          change === "modified" && watch.ignores?.(metadata, hasNewSpec);
        const ignoring = subscriptions.filter(ignores).map((watch) => watch.function);
        const readers = this.#readersOf(
          subscriptions.filter((watch) => hasNewSpec || watch.isStatusRead),
          [name],
        );
        const targets = [...(before?.targets ?? []), ...object.targets, ...readers];
        const woken = targets.filter((target) => !ignoring.includes(target.function));
        const urgent = subscriptions.filter(({ urgentWhen }) =>
          urgentWhen === "edited" ? hasNewSpec : urgentWhen && change === "added",
        );
        const waiting = subscriptions.filter(({ awaitsStatus }) => awaitsStatus && hasNewSpec && change === "modified");
        for (const message of this.#messagesFor(woken, `${formatRef({ ...kind, metadata })} ${change}`)) {
          const isOwn = (watch: Subscription): boolean => watch.function === message.function;
          const details = { ...this.#seenBy(message.function, kind), isUrgent: urgent.some(isOwn) || undefined };
          this.#coalescer.wake({ ...message, ...details }, waiting.some(isOwn));
        }
      },
    };
  }

  #count(removed: Target[], added: Target[]): void {
    const change = ({ function: name, key }: Target, by: number): void => {
      const counts = this.#keyCounts.get(name) ?? new Map<string, number>();
      const count = (counts.get(key) ?? 0) + by;
      if (count > 0) this.#keyCounts.set(name, counts.set(key, count));
      else counts.delete(key);
    };
    for (const target of added) change(target, 1);
    for (const target of removed) change(target, -1);
  }

  #knownTargetsOf(name: string): Target[] {
    return Array.from(this.#keyCounts.get(name)?.keys() ?? [], (key) => ({ function: name, key }));
  }

  #knownTargets(): Target[] {
    return [...this.#keyCounts.keys()].flatMap((name) => this.#knownTargetsOf(name));
  }

  /** The keys that read any of these objects, each given as `namespace/name`. */
  #readersOf(subscriptions: Subscription[], names: string[]): Target[] {
    const namespaces = unique(names.map((name) => splitQualifiedName(name).namespace));
    return subscriptions.flatMap(({ function: name, isReadBy }) => {
      if (!isReadBy || namespaces.length === 0) return [];
      return this.#knownTargetsOf(name).filter(({ key }) => namespaces.some((one) => isReadBy(key, one)));
    });
  }

  #crdListener(): StreamListener<string> {
    const retry = (crdNames: string[]): void => {
      for (const stream of this.#streams) {
        if (stream.served === false && crdNames.includes(crdNameOf(stream.source.kind))) stream.retryNow();
      }
    };
    return { keep: ({ name }) => name, listed: retry, changed: (_change, { name }) => retry([name]) };
  }

  /** It does not wait for the list of CRDs, which wakes no key. */
  #startIfListed(): void {
    if (this.#streams.every(({ source, served }) => source === CRDS || served !== undefined)) this.#start();
  }

  #start(): void {
    clearTimeout(this.#startTimer);
    this.#startTimer = undefined;
    this.#resync(this.#knownTargets(), "start");
  }

  /** A resync gives no versions, so that its reconciles start from consistent lists. */
  #resync(targets: Target[], cause: string): void {
    for (const message of this.#messagesFor([...this.#singletons, ...targets], cause)) this.#coalescer.wake(message);
  }

  /** Undefined while one of the function's watches is down, since a change that it has missed would wake nothing. */
  #seenBy(name: string, changed: Kind): Seen | undefined {
    const streams = this.#wholeKinds.get(name);
    if (!streams || streams.some(({ served, isWatching }) => served !== false && !isWatching)) return undefined;
    const seen: Required<Seen> = { versions: {}, positions: {} };
    for (const { source, lastChange, position, isWatching } of streams) {
      const { kind } = source.kind;
      if (lastChange) seen.versions[kind] = lastChange;
      // To keep the message small, it names the recent changes of one kind only.
      if (isWatching) seen.positions[kind] = kind === changed.kind ? position : { ...position, recent: undefined };
    }
    return seen;
  }

  #messagesFor(targets: Target[], cause: string): Message[] {
    return Array.from(indexBy(targets, groupOfMessage).values(), (one) =>
      this.#newMessage(one.function, one.key, cause),
    );
  }
}

function targetsIn(index: Index): Target[] {
  return [...index.values()].flatMap(({ targets }) => targets);
}
