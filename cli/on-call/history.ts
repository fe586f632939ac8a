// What has changed on a cluster: the record of limits and authentication, and the versions of workloads.
import { readChanges } from "../../functions/data-plane/inspect.ts";
import { readReleases } from "../../functions/gates/inspect.ts";
import { type HistoryItem, namespaceIn } from "../../shared/api/history.ts";
import { present, sortBy } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import type { Preview } from "../preview/preview.ts";

/** It is also the shape of `-o json`. */
export interface ClusterHistory {
  /** The oldest first. */
  items: HistoryItem[];
  /** When Sluice began to record limits and authentication. */
  since?: string;
  /** What could not be read or recorded. */
  errors: string[];
}

export async function historyOf(preview: Preview, namespace?: string): Promise<ClusterHistory> {
  const errors: string[] = [];
  const failed = (error: unknown): undefined => void errors.push(messageOf(error));
  const [changes, ofReleases] = await Promise.all([
    readChanges(preview.client, preview.settings).catch(failed),
    readReleases(preview, namespace).catch(failed),
  ]);
  for (const [gateway, baseline] of changes?.baselines ?? [])
    if (!baseline)
      errors.push(`the changes of Gateway ${gateway} are not recorded, since the history has no room for it`);
  const isWanted = ({ object, rules = [] }: HistoryItem): boolean =>
    !namespace || [object, ...rules].some((reference) => namespaceIn(reference) === namespace);
  const items = present([changes?.items, ofReleases?.history]).flat().filter(isWanted);
  return { items: sortBy(items, ({ time }) => time), since: changes?.since, errors };
}
