import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import * as z from "zod";
import type { Kind } from "../../shared/api/kinds.ts";
import { type Metadata, metadataSchema, qualifiedName } from "../../shared/api/object.ts";
import { ApiError, type Selector, type WatchPosition } from "../../shared/kube/client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { listAll, METADATA_LIST, selecting } from "../../shared/kube/requests.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { type Metrics, NO_METRICS } from "../../shared/runtime/metrics.ts";
import { backoffMs, pause } from "../../shared/util/backoff.ts";
import { messageOf } from "../../shared/util/errors.ts";

const METADATA_EVENTS = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
/** The API server is asked to end each watch after this long, so a watch that is silent for longer is dead. */
const WATCH_SECONDS = 40;
const RECENT_CHANGES = 8;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = { failed: 5000, unserved: 300_000 };

const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["ADDED", "MODIFIED", "DELETED"]), object: z.object({ metadata: metadataSchema }) }),
  z.object({ type: z.literal("BOOKMARK"), object: z.object({ metadata: z.object({ resourceVersion: z.string() }) }) }),
  z.object({ type: z.literal("ERROR"), object: z.object({ code: z.number(), message: z.string() }) }),
]);

export interface StreamListener<Kept> {
  /** What to remember of a listed object. */
  keep(metadata: Metadata): Kept;
  /** Gets the full list: at the start, after a lost watch, and when the kind's CRD is installed or removed. */
  listed(objects: Kept[], hasCrdChanged: boolean): void;
  changed(change: "added" | "modified" | "deleted", metadata: Metadata): void;
}

/** Lists and watches the metadata of one kind until it is stopped. It retries after any failure. */
export class MetadataStream<Kept> {
  /** Whether the API server serves the kind. Undefined until the first list has been answered. */
  served: boolean | undefined;
  /** False from a lost watch until the next list. */
  isWatching = false;
  /** The `resourceVersion` of the last change. That of a list is left out, since an API server's cache may never reach it. */
  lastChange: string | undefined;
  position = afterNewList();
  readonly #stop = new AbortController();
  #pause = new AbortController();
  #retries = 0;

  constructor(
    private readonly connection: Connection,
    readonly source: { kind: Kind; selector?: Selector },
    private readonly listener: StreamListener<Kept>,
    private readonly log: Log,
    private readonly metrics: Metrics = NO_METRICS,
  ) {}

  async run(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      try {
        await this.#listAndWatch();
        await this.#wait(LONGEST_PAUSE_MS.unserved);
      } catch (error) {
        this.isWatching = false;
        if (this.#stop.signal.aborted) return;
        this.log.warn({ kind: this.source.kind.kind, error: messageOf(error) }, "watch lost");
        this.metrics.record("watch_restarts_total", 1, { kind: this.source.kind.kind });
        await this.#wait(LONGEST_PAUSE_MS.failed, error instanceof ApiError ? error.retryAfterMs : 0);
      }
    }
  }

  /** Ends the current backoff. Called when the kind's CRD has changed. */
  retryNow(): void {
    this.#retries = 0;
    this.#pause.abort();
  }

  stop(): void {
    this.#stop.abort();
    this.#pause.abort();
  }

  /** Returns only if the kind is not served. */
  async #listAndWatch(): Promise<void> {
    const { kind, selector } = this.source;
    // For a selector, a consistent list would make the API server decode the whole kind. The watch brings what its cache lacks.
    const request = {
      ...selecting(kind, selector && { ...selector, mayLag: true }),
      accept: METADATA_LIST,
      signal: this.#stop.signal,
    };
    const listing = await listAll(this.connection, request, ({ metadata }) => this.listener.keep(metadata));
    const stillUnserved = !listing && this.served === false;
    const hasCrdChanged = this.served !== undefined && this.served !== (listing !== undefined);
    this.served = listing !== undefined;
    this.isWatching = true;
    this.lastChange = undefined;
    // Its position stays, so that no function asks again whether the kind is served.
    if (stillUnserved) return;
    this.position = afterNewList();
    this.listener.listed(listing?.items ?? [], hasCrdChanged);
    if (!listing) return;

    for (let version = listing.resourceVersion; ; ) {
      const began = Date.now();
      version = await this.#watchFrom(version);
      // Watches end at once while the API server shuts down. Back off, so as not to flood it with new ones.
      if (Date.now() - began < 1000) await this.#wait(LONGEST_PAUSE_MS.failed);
      else this.#retries = 0;
    }
  }

  /** Watches until the API server ends the watch, and returns the `resourceVersion` to resume from. */
  async #watchFrom(resourceVersion: string): Promise<string> {
    const { path, query } = selecting(this.source.kind, this.source.selector);
    const watch = { watch: "true", resourceVersion, allowWatchBookmarks: "true", timeoutSeconds: `${WATCH_SECONDS}` };
    const response = await this.connection.open({
      path,
      query: { ...query, ...watch },
      accept: METADATA_EVENTS,
      silenceMs: (WATCH_SECONDS + 5) * 1000,
      signal: this.#stop.signal,
    });
    let latest = resourceVersion;
    try {
      for await (const line of createInterface({ input: response })) latest = this.#handle(line) ?? latest;
    } finally {
      response.destroy();
    }
    return latest;
  }

  /** Returns the event's `resourceVersion`. */
  #handle(line: string): string | undefined {
    const event = eventSchema.parse(JSON.parse(line));
    if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message);
    if (event.type !== "BOOKMARK") {
      const { metadata } = event.object;
      this.lastChange = metadata.resourceVersion;
      const change = { name: qualifiedName(metadata), version: event.type === "DELETED" ? undefined : this.lastChange };
      const { list, count, recent = [] } = this.position;
      this.position = { list, count: count + 1, recent: [...recent, change].slice(-RECENT_CHANGES) };
      this.listener.changed(CHANGES[event.type], metadata);
    }
    return event.object.metadata.resourceVersion;
  }

  async #wait(longestMs: number, leastMs = 0): Promise<void> {
    if (this.#stop.signal.aborted) return;
    this.#pause = new AbortController();
    const pauseMs = Math.max(leastMs, backoffMs(this.#retries++, FIRST_PAUSE_MS, longestMs));
    await pause(pauseMs, this.#pause.signal);
  }
}

function afterNewList(): WatchPosition {
  return { list: randomUUID().slice(0, 13), count: 0 };
}

const CHANGES = { ADDED: "added", MODIFIED: "modified", DELETED: "deleted" } as const;
