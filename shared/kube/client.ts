import type { Kind } from "../api/kinds.ts";
import type { KubeObject, Ref } from "../api/object.ts";
import type { Write } from "./writes.ts";

export interface Selector {
  namespace?: string;
  name?: string;
  labels?: Record<string, string>;
  /** By dotted path. An empty value matches an absent field. */
  fields?: Record<string, string>;
  /** Accepts an answer from the API server's own cache, which may be behind etcd but is quicker. */
  mayLag?: boolean;
  /** With `mayLag`: the `resourceVersion` that this cache must have reached. */
  notOlderThan?: string;
  /** Accepts a list that ends after its first object. */
  firstOnly?: boolean;
  /** Accepts objects that have nothing but their metadata. */
  metadataOnly?: boolean;
}

/** A read that fails throws: it never looks like an absent object or an empty list. */
export interface Reader {
  get(ref: Ref): Promise<KubeObject | undefined>;
  /** Undefined if the kind's CRD is not installed. */
  list(kind: Kind, selector?: Selector): Promise<KubeObject[] | undefined>;
  serves(kind: Kind): Promise<boolean>;
  /** The JSON that a pod answers to a GET through the API server's proxy. */
  askPod(pod: Ref, port: number, path: string): Promise<unknown>;
}

/** How far one of the watcher's watches has come. */
export interface WatchPosition {
  /** Stands for the list that the watch began with. */
  list: string;
  /** How many changes have followed that list. */
  count: number;
  /** The last few of those, oldest first. A deleted object has no version. */
  recent?: { name: string; version?: string }[];
}

/** What the watcher had seen, by kind. */
export interface Seen {
  /** The `resourceVersion` of the last change. */
  versions: Record<string, string>;
  /** Only straight from the watcher, so that a later message covers whatever is newer. */
  positions?: Record<string, WatchPosition>;
}

export interface Client extends Reader {
  /** Returns what is stored now. Throws an `ApiError` with code 409 if `observed` is out of date. */
  write(write: Write): Promise<KubeObject | undefined>;
  /** A reader whose lists are at least as new as what the watcher had seen. It is quick, but can be behind the cluster. */
  watchedView?(seen: Seen): Reader;
}

/** The objects of several kinds, in their order. A kind that is not installed has none. */
export async function listKinds(reader: Reader, kinds: Kind[]): Promise<KubeObject[]> {
  return (await Promise.all(kinds.map((kind) => reader.list(kind)))).flatMap((objects) => objects ?? []);
}

export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** The HTTP status, if the error is an answer of the API server. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.code : undefined;
}

export function unlessNotFound<Value>(request: Promise<Value>): Promise<Value | undefined> {
  return request.catch((error) => (statusOf(error) === 404 ? undefined : Promise.reject(error)));
}
