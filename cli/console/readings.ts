// Keeps the console's data fresh, for as long as a browser asks for it.

import type { Decisions } from "../../functions/data-plane/inspect.ts";
import type { KubeObject, Ref } from "../../shared/api/object.ts";
import { ApiClient } from "../../shared/kube/api-client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { sameItems } from "../../shared/util/collections.ts";
import { readConfig } from "../manifests/config.ts";
import { readSources } from "../manifests/sources.ts";
import { Preview } from "../preview/preview.ts";
import { review } from "../preview/review.ts";
import { fromCluster, fromFiles, type SourceFlags } from "../preview/source.ts";
import { type Overview, overviewOf } from "./overview.ts";

const SHORTEST_PAUSE_MS = 1000;
/** A reading this old is replaced before it is shown, as when a page is opened after a while. */
const STALE_MS = 60_000;

export interface Reading {
  overview: Overview;
  decisions: Promise<Decisions>;
  get(ref: Ref): Promise<KubeObject | undefined>;
  /** Files have none. */
  connection?: Connection;
}

export type Read = () => Promise<Reading>;

export function clusterReader(flags: SourceFlags): Read {
  const { connection, context } = fromCluster(flags);
  const client = new ApiClient(connection);
  return async () => {
    const preview = new Preview(client);
    const decisions = preview.decisions();
    const overview = await overviewOf(context, preview, decisions, flags.namespace);
    return { overview, decisions, get: (ref) => client.get(ref), connection };
  };
}

/** The files are planned again only when their text has changed. Standard input cannot change. */
export function fileReader(paths: string[], flags: SourceFlags): Read {
  let last: { texts: string[]; reading: Reading } | undefined;
  return async () => {
    const options = { ...flags, namespace: flags.namespace ?? "default" };
    const sources = paths.includes("-") ? [] : await readSources(paths, readConfig(paths), options);
    const texts = sources.flatMap(({ name, text, failure = "" }) => [name, text, failure]);
    if (last && sameItems(last.texts, texts)) return last.reading;
    const { preview } = await fromFiles(flags);
    const decisions = preview.decisions();
    await review(preview, await decisions);
    const overview = await overviewOf(paths.join(", "), preview, decisions);
    last = { texts, reading: { overview, decisions, get: (ref) => preview.client.get(ref) } };
    return last.reading;
  };
}

/** Answers with the last reading, and begins the next in the background. Reading takes a fifth of the time at most. */
export function refreshing(read: Read): Read {
  let latest: Promise<Reading> | undefined;
  let next: Promise<Reading> | undefined;
  let dueAt = 0;
  return () => {
    const began = Date.now();
    if (!next && began >= dueAt) {
      const reading = read();
      const finish = (): void => {
        latest = reading;
        next = undefined;
        dueAt = Date.now() + Math.max(SHORTEST_PAUSE_MS, 4 * (Date.now() - began));
      };
      if (began > dueAt + STALE_MS) latest = undefined;
      next = reading;
      reading.then(finish, finish);
    }
    return latest ?? next ?? read();
  };
}
