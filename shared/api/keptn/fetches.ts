// The annotations by which an evaluation asks for a fetch of a KeptnMetric, and learns that it has been made.

import { isOnlySluices } from "../../kube/field-ownership.ts";
import type { KubeObject, Metadata } from "../object.ts";

/** When the newest evaluation that needs this metric was created. Any change makes a fetch due at once. */
export const FETCH_REQUESTED = "sluice/fetch-requested";

/** What the stored status answers, written after it. Only a metric that Sluice has filled has this annotation. */
export const FETCHED_FOR = "sluice/fetched-for";

interface FetchedFor {
  generation: number;
  /** The provider's UID and generation. */
  provider: string;
  request: string;
}

export function fetchedFor({ annotations }: Metadata): FetchedFor | undefined {
  const [generation, provider = "", request = ""] = annotations?.[FETCHED_FOR]?.split(" ") ?? [];
  return generation === undefined ? undefined : { generation: Number(generation), provider, request };
}

export function formatFetchedFor({ generation, provider, request }: FetchedFor): string {
  return [generation, provider, request].join(" ").trim();
}

/** What a fetch that begins now would answer. */
export function fetchInputsOf({ metadata }: KubeObject, provider: KubeObject | undefined): FetchedFor {
  return {
    generation: metadata.generation ?? 0,
    provider: provider ? `${provider.metadata.uid}/${provider.metadata.generation}` : "-",
    request: metadata.annotations?.[FETCH_REQUESTED]?.replace(/\s/g, "") ?? "",
  };
}

/** Whether Sluice has filled the metric. `kubectl replace` drops the annotation, and keeps the status with its managers. */
export function wasFetched(metric: KubeObject): boolean {
  return fetchedFor(metric.metadata) !== undefined || isOnlySluices(metric.metadata, ["status", "lastUpdated"]);
}
