import type { Kind } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { MetadataStream, type StreamListener } from "../watcher/metadata-stream.ts";

/** The cache is emptied this often, which bounds its size, and its staleness while a watch is broken. */
const KEPT_MS = 5000;

/** A read-through cache that drops an object when a watch reports a change. "Not found" is never cached. */
export class ObjectCache {
  readonly #client: ApiClient;
  readonly #streams: MetadataStream<undefined>[];
  readonly #reads = new Map<string, Promise<KubeObject | undefined>>();
  readonly #expiry = setInterval(() => this.#reads.clear(), KEPT_MS).unref();

  constructor(connection: Connection, watched: Kind[], log: Log) {
    this.#client = new ApiClient(connection);
    const listenerFor = (kind: Kind): StreamListener<undefined> => ({
      keep: () => undefined,
      listed: () => this.#reads.clear(),
      changed: (_change, metadata) => this.#reads.delete(formatRef({ ...kind, metadata })),
    });
    this.#streams = watched.map((kind) => new MetadataStream(connection, { kind }, listenerFor(kind), log));
    for (const stream of this.#streams) void stream.run();
  }

  async get(ref: Ref): Promise<KubeObject | undefined> {
    const id = formatRef(ref);
    const known = await this.#reads.get(id)?.catch(() => undefined);
    if (known) return known;
    const read = this.#client.get(ref);
    // The promise is cached and not its result, so that a change during the read invalidates it too.
    if (this.#streams.some(({ source, served }) => served && source.kind.kind === ref.kind)) this.#reads.set(id, read);
    return read;
  }

  stop(): void {
    clearInterval(this.#expiry);
    for (const stream of this.#streams) stream.stop();
  }
}
