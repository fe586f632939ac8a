// Older versions of kuadrant-operator do not say which policy an action came from.
import type { Kind } from "../../../shared/api/kinds.ts";
import { type KubeObject, refTo } from "../../../shared/api/object.ts";

const NAME = "(unknown)";

export function unnamedPolicy(kind: Kind): KubeObject {
  return { ...refTo(kind, undefined, NAME) };
}

export function isUnnamed({ metadata }: KubeObject): boolean {
  return metadata.name === NAME;
}
