import { crdNameOf, type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Metadata, qualifiedName } from "../../shared/api/object.ts";
import { groupBy } from "../../shared/collections.ts";
import { CLUSTER_KEY, type Reconciler, type Watch } from "../../shared/engine/reconciler.ts";
import type { Log } from "../../shared/log.ts";
import type { Metrics } from "../../shared/metrics.ts";
import { groupOfMessage, type Message, newMessage, type Queue } from "../../shared/queues/queue.ts";
import type { Connection } from "../../shared/stores/connection.ts";
import { Coalescer } from "./coalescer.ts";
import { MetadataStream, type StreamListener } from "./metadata-stream.ts";

type Target = Pick<Message, "function" | "key">;
type Subscription = Watch & { function: string };
/** An object's name, and the keys that it woke when last seen. */
type Entry = [name: string, targets: Target[]];

export interface WatcherOptions {
  connection: Connection;
  reconcilers: Reconciler[];
  queue: Queue;
  log: Log;
  metrics?: Metrics;
  resyncSeconds: number;
}

/** Turns changes in the cluster into messages. It knows only what the functions declare, and keeps only names and keys. */
export class Watcher {
  readonly #coalescer: Coalescer;
  readonly #singletons: Target[];
  readonly #streams: MetadataStream<unknown>[];
  readonly #indexes: Map<string, Target[]>[] = [];
  readonly #resyncTimer: NodeJS.Timeout;

  constructor({ connection, reconcilers, queue, log, metrics, resyncSeconds }: WatcherOptions) {
    this.#coalescer = new Coalescer(queue, log, metrics);
    this.#singletons = reconcilers.flatMap(({ name, scope }) =>
      scope === "cluster" ? [{ function: name, key: CLUSTER_KEY }] : [],
    );

    const subscriptions = reconcilers.flatMap(({ name, watches }) =>
      watches.map((watch) => ({ ...watch, function: name })),
    );
    const sameSource = [...groupBy(subscriptions, ({ kind, selector }) => JSON.stringify([kind, selector])).values()];
    this.#streams = [
      ...sameSource.flatMap((group) =>
        group[0]
          ? [new MetadataStream(connection, group[0], this.#keyListener(group[0].kind, group), log, metrics)]
          : [],
      ),
      new MetadataStream(connection, { kind: kinds.CustomResourceDefinition }, this.#crdListener(), log, metrics),
    ];
    for (const stream of this.#streams) void stream.run();

    const everything = (): Target[] => this.#indexes.flatMap((index) => [...index.values()].flat());
    this.#resyncTimer = setInterval(() => this.#resync(everything(), "periodic resync"), resyncSeconds * 1000);
  }

  isReady(): boolean {
    return this.#streams.every((stream) => stream.served !== undefined);
  }

  stop(): void {
    clearInterval(this.#resyncTimer);
    for (const stream of this.#streams) stream.stop();
    this.#coalescer.stop();
  }

  #keyListener(kind: Kind, subscriptions: Subscription[]): StreamListener<Entry> {
    const index = new Map<string, Target[]>();
    this.#indexes.push(index);
    const entryOf = (metadata: Metadata): Entry => [
      qualifiedName(metadata),
      subscriptions.flatMap((watch) => watch.keys(metadata).map((key) => ({ function: watch.function, key }))),
    ];
    return {
      keep: entryOf,
      listed: (entries) => {
        // The old keys too, for what was deleted while nobody watched.
        const before = [...index.values()].flat();
        index.clear();
        for (const [name, targets] of entries) index.set(name, targets);
        this.#resync([...before, ...[...index.values()].flat()], `${kind.kind} listed`);
      },
      changed: (change, metadata) => {
        const [name, targets] = entryOf(metadata);
        const before = index.get(name) ?? [];
        if (change === "deleted") index.delete(name);
        else index.set(name, targets);
        this.#wake([...before, ...targets], `${formatRef({ ...kind, metadata })} ${change}`);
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
    this.#wake([...this.#singletons, ...targets], cause);
  }

  #wake(targets: Target[], cause: string): void {
    const distinct = new Map(targets.map((target) => [groupOfMessage(target), target]));
    for (const target of distinct.values()) this.#coalescer.wake(newMessage(target.function, target.key, cause));
  }
}
