import { crdNameOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Metadata, qualifiedName } from "../../shared/api/object.ts";
import { CLUSTER_KEY, type Reconciler, type Watch } from "../../shared/engine/reconciler.ts";
import type { WatchedVersions } from "../../shared/kube/caching-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { groupOfMessage, type Message, newMessage, type Queue } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import type { Metrics } from "../../shared/runtime/metrics.ts";
import { groupBy } from "../../shared/util/collections.ts";
import { Coalescer } from "./coalescer.ts";
import { MetadataStream, type StreamListener } from "./metadata-stream.ts";

type Target = Pick<Message, "function" | "key">;
type Subscription = Watch & { function: string };
/** An object as it was last seen. */
interface Sighting {
  version: string | undefined;
  generation: number | undefined;
  targets: Target[];
}
type Entry = [name: string, sighting: Sighting];
type Index = Map<string, Sighting>;

export interface WatcherOptions {
  connection: Connection;
  reconcilers: Reconciler[];
  queue: Queue;
  log: Log;
  metrics?: Metrics;
  resyncSeconds: number;
  /** Called before every key is woken. */
  onResync?(): void;
}

/** Turns changes in the cluster into messages. It knows only what the functions declare, and keeps only names, versions and keys. */
export class Watcher {
  readonly #coalescer: Coalescer;
  readonly #singletons: Target[];
  readonly #streams: MetadataStream<unknown>[];
  readonly #indexes = new Map<MetadataStream<unknown>, Index>();
  readonly #onResync: WatcherOptions["onResync"];
  readonly #resyncTimer: NodeJS.Timeout;

  constructor({ connection, reconcilers, queue, log, metrics, resyncSeconds, onResync }: WatcherOptions) {
    this.#onResync = onResync;
    this.#coalescer = new Coalescer(queue, log, metrics);
    this.#singletons = reconcilers.flatMap(({ name, scope }) =>
      scope === "cluster" ? [{ function: name, key: CLUSTER_KEY }] : [],
    );

    const subscriptions = reconcilers.flatMap(({ name, watches }) =>
      watches.map((watch) => ({ ...watch, function: name })),
    );
    for (const group of groupBy(subscriptions, ({ kind, selector }) => JSON.stringify([kind, selector])).values()) {
      const [source] = group;
      if (!source) continue;
      const index: Index = new Map();
      const listener = this.#keyListener(source.kind, group, index);
      this.#indexes.set(new MetadataStream(connection, source, listener, log, metrics), index);
    }
    this.#streams = [
      ...this.#indexes.keys(),
      new MetadataStream(connection, { kind: kinds.CustomResourceDefinition }, this.#crdListener(), log, metrics),
    ];
    for (const stream of this.#streams) void stream.run();

    const everything = (): Target[] => [...this.#indexes.values()].flatMap(targetsIn);
    this.#resyncTimer = setInterval(() => this.#resync(everything(), "periodic resync"), resyncSeconds * 1000);
  }

  isReady(): boolean {
    return this.#streams.every((stream) => stream.served !== undefined);
  }

  versionsOf(kind: Kind): ReturnType<WatchedVersions> {
    for (const [{ source, isFollowing }, index] of this.#indexes) {
      if (source.kind.kind === kind.kind && !source.selector && isFollowing) return index;
    }
    return undefined;
  }

  stop(): void {
    clearInterval(this.#resyncTimer);
    for (const stream of this.#streams) stream.stop();
    this.#coalescer.stop();
  }

  #keyListener(kind: Kind, subscriptions: Subscription[], index: Index): StreamListener<Entry> {
    const targetsOf = (metadata: Metadata): Target[] =>
      subscriptions.flatMap((watch) => watch.keys(metadata).map((key) => ({ function: watch.function, key })));
    const entryOf = (metadata: Metadata): Entry => [
      qualifiedName(metadata),
      { version: metadata.resourceVersion, generation: metadata.generation, targets: targetsOf(metadata) },
    ];
    return {
      keep: entryOf,
      listed: (entries) => {
        // The old keys too, for what was deleted while nobody watched.
        const before = targetsIn(index);
        index.clear();
        for (const [name, sighting] of entries) index.set(name, sighting);
        this.#resync([...before, ...targetsIn(index)], `${kind.kind} listed`);
      },
      changed: (change, metadata) => {
        const [name, sighting] = entryOf(metadata);
        const before = index.get(name);
        if (change === "deleted") index.delete(name);
        else index.set(name, sighting);
        const isOwnWrite = (watch: Subscription): boolean | undefined =>
          change === "modified" && watch.isOwnWrite?.(metadata, metadata.generation !== before?.generation);
        const writers = subscriptions.filter(isOwnWrite).map((watch) => watch.function);
        const targets = [...(before?.targets ?? []), ...sighting.targets];
        this.#wake(
          targets.filter((target) => !writers.includes(target.function)),
          `${formatRef({ ...kind, metadata })} ${change}`,
        );
      },
    };
  }

  #crdListener(): StreamListener<string> {
    const retry = (crdNames: string[]): void => {
      for (const stream of this.#streams) {
        if (stream.served === false && crdNames.includes(crdNameOf(stream.source.kind))) stream.retryNow();
      }
    };
    return { keep: ({ name }) => name, listed: retry, changed: (_change, { name }) => retry([name]) };
  }

  #resync(targets: Target[], cause: string): void {
    this.#onResync?.();
    this.#wake([...this.#singletons, ...targets], cause);
  }

  #wake(targets: Target[], cause: string): void {
    const distinct = new Map(targets.map((target) => [groupOfMessage(target), target]));
    for (const target of distinct.values()) this.#coalescer.wake(newMessage(target.function, target.key, cause));
  }
}

function targetsIn(index: Index): Target[] {
  return [...index.values()].flatMap(({ targets }) => targets);
}
