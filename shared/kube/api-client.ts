import type { Kind } from "../api/kinds.ts";
import { isNamespaceName, isObjectName } from "../api/names.ts";
import { formatRef, type KubeObject, objectSchema, type Ref } from "../api/object.ts";
import { messageOf } from "../util/errors.ts";
import { type JsonRecord, mergePatch, withField } from "../util/json.ts";
import { ApiError, type Client, type Selector, statusOf, unlessNotFound } from "./client.ts";
import type { ApiRequest, Connection } from "./connection.ts";
import { OWN_MANAGER } from "./field-ownership.ts";
import { listPatchOf } from "./list-patch.ts";
import { collectionPath, listAll, METADATA_LIST, objectPath, selecting } from "./requests.ts";
import { targetOf, type Update, type Write } from "./writes.ts";

const POD_TIMEOUT_MS = 2000;

export class ApiClient implements Client {
  constructor(private readonly connection: Connection) {}

  async get(ref: Ref): Promise<KubeObject | undefined> {
    // Names come from users' fields. An invalid one, such as `..`, could make the URL address something else.
    const { namespace, name } = ref.metadata;
    if (!isObjectName(name) || (namespace !== undefined && !isNamespaceName(namespace))) return undefined;
    return reading(formatRef(ref), unlessNotFound(this.#object({ path: objectPath(ref) })));
  }

  async list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined> {
    // In a list of a built-in kind, the items have no `apiVersion` and `kind`.
    const listing = listAll(this.connection, selecting(kind, selector), (item) => ({ ...item, ...kind }));
    return (await reading(`the list of ${kind.kind}`, listing))?.items;
  }

  async serves(kind: Kind): Promise<boolean> {
    const probe = this.connection.json({ path: collectionPath(kind), query: { limit: "1" }, accept: METADATA_LIST });
    return (await reading(`the list of ${kind.kind}`, unlessNotFound(probe))) !== undefined;
  }

  askPod(pod: Ref, port: number, path: string): Promise<unknown> {
    return this.connection.json({ path: `${objectPath(pod)}:${port}/proxy${path}`, silenceMs: POD_TIMEOUT_MS });
  }

  async write(write: Write): Promise<KubeObject | undefined> {
    const { uid, resourceVersion } = write.observed?.metadata ?? {};
    const path = objectPath(targetOf(write));
    // By default the API server parses a body once more to warn of unknown fields. The engine sees those in the answer.
    const query = { fieldManager: OWN_MANAGER, fieldValidation: "Ignore" };
    switch (write.action) {
      case "create": {
        const body = write.desired;
        return this.#object({ method: "POST", path: collectionPath(body, body.metadata.namespace), query, body });
      }
      case "apply": {
        const body = withPreconditions(write.desired, uid, resourceVersion);
        return this.#patch("apply-patch+yaml", {
          path,
          query: { ...query, fieldManager: write.manager, force: "true" },
          body,
        });
      }
      case "update":
        return unlessNotFound(this.#update(write, { path: write.subresource ? `${path}/status` : path, query }));
      case "delete": {
        const body = { preconditions: { uid, resourceVersion } };
        await unlessNotFound(this.connection.json({ method: "DELETE", path, body }));
        return undefined;
      }
    }
  }

  async #update(write: Update, request: ApiRequest): Promise<KubeObject> {
    const patch = mergePatch(write.observed, write.desired);
    const operations = listPatchOf(write, patch);
    try {
      if (operations) return await this.#patch("json-patch+json", { ...request, body: operations });
    } catch (error) {
      // A list that has shrunk meanwhile gives a 422 in place of a conflict. The merge patch gets the true answer.
      if (statusOf(error) !== 422) throw error;
    }
    const { uid, resourceVersion } = write.observed.metadata;
    const body = withPreconditions(patch, uid, write.ignoresResourceVersion ? undefined : resourceVersion);
    return this.#patch("merge-patch+json", { ...request, body });
  }

  #patch(type: string, request: ApiRequest): Promise<KubeObject> {
    return this.#object({ ...request, method: "PATCH", contentType: `application/${type}` });
  }

  async #object(request: ApiRequest): Promise<KubeObject> {
    return objectSchema.parse(await this.connection.json(request));
  }
}

function withPreconditions(body: JsonRecord, uid?: string, resourceVersion?: string): JsonRecord {
  return withField(withField(body, ["metadata", "uid"], uid), ["metadata", "resourceVersion"], resourceVersion);
}

function reading<Value>(subject: string, request: Promise<Value>): Promise<Value> {
  return request.catch((cause) => {
    const message = `cannot read ${subject}: ${messageOf(cause)}`;
    if (cause instanceof ApiError) throw new ApiError(cause.code, message, cause.retryAfterMs);
    throw new Error(message, { cause });
  });
}
