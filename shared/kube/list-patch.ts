// A merge patch must repeat a whole list to change one item. For a Limitador's 1,000 limits, the API server takes a
// quarter less time over a JSON patch that names only the changed ones.
import { fieldAt, type JsonRecord, sameJson } from "../util/json.ts";
import { fieldsIn, type Update } from "./writes.ts";

const SHORTEST_LIST = 100;
const MOST_OPERATIONS = 20;

/** Undefined unless all that the update's merge patch changes is a few neighbouring items of one long list. */
export function listPatchOf(write: Update, patch: JsonRecord): JsonRecord[] | undefined {
  const [field, ...others] = fieldsIn(patch);
  // Positions mean something only in the version that was read.
  if (!field || others.length > 0 || write.ignoresResourceVersion) return undefined;
  const before = fieldAt(write.observed, field);
  const after = fieldAt(write.desired, field);
  if (!Array.isArray(before) || !Array.isArray(after) || before.length < SHORTEST_LIST) return undefined;

  const head = commonLength(before, after);
  const tail = commonLength(before.slice(head).reverse(), after.slice(head).reverse());
  const removed = before.slice(head, before.length - tail);
  const added = after.slice(head, after.length - tail);
  if (removed.length + added.length > MOST_OPERATIONS) return undefined;

  const list = field.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
  const { uid, resourceVersion } = write.observed.metadata;
  return [
    ...removed.map(() => ({ op: "remove", path: `${list}/${head}` })),
    ...added.map((value, index) => ({ op: "add", path: `${list}/${head + index}`, value })),
    // The API server takes these two as preconditions.
    { op: "replace", path: "/metadata/uid", value: uid },
    { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
  ];
}

function commonLength(left: unknown[], right: unknown[]): number {
  const differing = left.findIndex((item, index) => index >= right.length || !sameJson(item, right[index]));
  return differing < 0 ? left.length : differing;
}
