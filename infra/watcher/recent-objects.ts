import type { Kind } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref } from "../../shared/api/object.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { MetadataStream } from "./metadata-stream.ts";

/** Bounds how old an answer can be while a watch is broken, and what is kept. */
const KEPT_MS = 5000;

/** Remembers what it has read until a watch says that it changed. An object that was missing is looked for again. */
export class RecentObjects {
  readonly #client: ApiClient;
  readonly #streams: MetadataStream<undefined>[];
  readonly #reads = new Map<string, Promise<KubeObject | undefined>>();
  readonly #expiry = setInterval(() => this.#reads.clear(), KEPT_MS).unref();

  constructor(connection: Connection, watched: Kind[], log: Log) {
    this.#client = new ApiClient(connection);
    this.#streams = watched.map(
      (kind) =>
        new MetadataStream(
          connection,
          { kind },
          {
            keep: () => undefined,
            listed: () => this.#reads.clear(),
            changed: (_change, metadata) => this.#reads.delete(formatRef({ ...kind, metadata })),
          },
          log,
        ),
    );
    for (const stream of this.#streams) void stream.run();
  }

  async get(ref: Ref): Promise<KubeObject | undefined> {
    const id = formatRef(ref);
    const known = await this.#reads.get(id)?.catch(() => undefined);
    if (known) return known;
    const read = this.#client.get(ref);
    // Kept from the start of the read, so that a change meanwhile drops it.
    if (this.#streams.some(({ source, served }) => served && source.kind.kind === ref.kind)) this.#reads.set(id, read);
    return read;
  }

  stop(): void {
    clearInterval(this.#expiry);
    for (const stream of this.#streams) stream.stop();
  }
}
