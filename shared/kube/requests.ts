import * as z from "zod";
import { type Kind, pluralOf } from "../api/kinds.ts";
import { metadataSchema, type Ref } from "../api/object.ts";
import { type Selector, unlessNotFound } from "./client.ts";
import type { ApiRequest, Connection } from "./connection.ts";

const PAGE_SIZE = "1000";

export const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

export function collectionPath(kind: Kind, namespace?: string): string {
  const root = kind.apiVersion === "v1" ? "api" : "apis";
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `/${root}/${kind.apiVersion}${scope}/${pluralOf(kind)}`;
}

export function objectPath(ref: Ref): string {
  const { namespace, name } = ref.metadata;
  return `${collectionPath(ref, namespace)}/${encodeURIComponent(name)}`;
}

export function selecting(kind: Kind, selector: Selector = {}): ApiRequest {
  const { namespace, name, labels = {}, fields = {}, mayLag, notOlderThan = "0", firstOnly, metadataOnly } = selector;
  const equalities = (values: object): string => Array.from(Object.entries(values), (entry) => entry.join("=")).join();
  const fieldSelector = equalities(name ? { ...fields, "metadata.name": name } : fields);
  const freshness = mayLag && { resourceVersion: notOlderThan, resourceVersionMatch: "NotOlderThan" };
  const query = { ...freshness, labelSelector: equalities(labels), fieldSelector };
  const accept = metadataOnly ? METADATA_LIST : undefined;
  return { path: collectionPath(kind, namespace), query: firstOnly ? { ...query, limit: "1" } : query, accept };
}

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  // Null in an empty metadata list.
  items: z.array(z.looseObject({ metadata: metadataSchema })).nullable(),
});

type Item = NonNullable<z.infer<typeof pageSchema>["items"]>[number];

/** Reads every page of a list, or one if the request has a `limit`, and maps each item with `keep`. Undefined if the kind is not served. */
export async function listAll<Kept>(
  connection: Connection,
  request: ApiRequest,
  keep: (item: Item) => Kept,
): Promise<{ items: Kept[]; resourceVersion: string } | undefined> {
  const fetchPage = async (token?: string): Promise<z.infer<typeof pageSchema>> => {
    // A list from the API server's cache is not paged, since with a limit older servers would read it from etcd.
    const query = { limit: request.query?.resourceVersion ? undefined : PAGE_SIZE, ...request.query, continue: token };
    return pageSchema.parse(await connection.json({ ...request, gzip: true, query }));
  };

  let page = await unlessNotFound(fetchPage());
  if (!page) return undefined;
  const items: Kept[] = [];
  for (;;) {
    items.push(...(page.items ?? []).map(keep));
    if (!page.metadata.continue || request.query?.limit)
      return { items, resourceVersion: page.metadata.resourceVersion };
    page = await fetchPage(page.metadata.continue);
  }
}
