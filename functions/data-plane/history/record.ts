// The ConfigMap `sluice-history`. Beside the changes, it holds for each gateway what was last seen there. So a change is
// recorded once, by whichever reconcile first finds it stored, and a reconcile that is cut off loses none.

import * as z from "zod";
import { type HistoryItem, historyItem, namespaceIn } from "../../../shared/api/history.ts";
import { kinds } from "../../../shared/api/kinds.ts";
import { type KubeObject, type Ref, refTo, textMap } from "../../../shared/api/object.ts";
import { parseJsonAs, readableItems } from "../../../shared/api/parse.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { groupBy, sumOf, unique } from "../../../shared/util/collections.ts";
import { compress, decompress } from "../../../shared/util/compression.ts";
import { HISTORY_NAME } from "../resources.ts";
import { CREDENTIALS, type State, stateSchema } from "./states.ts";

const MOST_ITEMS = 1000;
const ITEMS_BYTES = 300_000;
const BASELINES_BYTES = 700_000;

/** In place of a baseline. It decodes to none. */
const TOO_LARGE = "AA==";

/** For this long, a rule that has lost its authentication needs attention, and a deleted rule's is remembered. */
const MEMORY_MS = 24 * 3_600_000;

const seenMatch = z.object({
  key: z.string(),
  rule: z.string(),
  /** Set once no rule has this match. */
  goneAt: z.string().optional(),
  /** Set while it needs fewer credentials than it did. */
  loss: z.object({ time: z.string(), was: z.enum(CREDENTIALS), cause: z.string() }).optional(),
});

/** Only the matches that have or had some protection. */
export type Baseline = (z.infer<typeof seenMatch> & { state: State })[];

const storedBaseline = z
  .object({ states: z.array(stateSchema), matches: z.array(seenMatch.extend({ state: z.number() })) })
  .transform(
    ({ states, matches }): Baseline =>
      matches.flatMap(({ state, ...match }) => (states[state] ? { ...match, state: states[state] } : [])),
  );

export interface History {
  /** The oldest first. */
  items: HistoryItem[];
  /** By the gateway's `namespace/name`. Undefined for one that was too large to keep, or has been damaged. */
  baselines: Map<string, Baseline | undefined>;
}

export function historyRef(kuadrant: KubeObject | undefined, settings: Settings): Ref {
  return refTo(kinds.ConfigMap, kuadrant?.metadata.namespace ?? settings.OPERATOR_NAMESPACE, HISTORY_NAME);
}

export function isHistory({ kind, metadata }: Ref): boolean {
  return kind === kinds.ConfigMap.kind && metadata.name === HISTORY_NAME;
}

/** A key of a ConfigMap cannot hold a slash, and no name holds an underscore. */
const keyFor = (gateway: string): string => gateway.replace("/", "_");

const texts = textMap.catch({});

export function readHistory({ data, binaryData }: Record<string, unknown>): History {
  const items = parseJsonAs(readableItems(historyItem), texts.parse(data).changes ?? "").value ?? [];
  const baselines = Object.entries(texts.parse(binaryData));
  return { items, baselines: new Map(baselines.map(([key, text]) => [key.replace("_", "/"), decode(text)])) };
}

function decode(packed: string): Baseline | undefined {
  return parseJsonAs(storedBaseline, decompress(packed, 2 ** 26) ?? "").value;
}

function encode(baseline: Baseline): string {
  const textOf = new Map(unique(baseline.map(({ state }) => state)).map((state) => [state, JSON.stringify(state)]));
  const states = new Map(unique(textOf.values()).map((text, index) => [text, index]));
  const matches = baseline.map((match) => ({ ...match, state: states.get(textOf.get(match.state) ?? "") }));
  return compress(`{"states":[${[...states.keys()]}],"matches":${JSON.stringify(matches)}}`);
}

/** `changed` has the new baselines, and undefined for a gateway that is gone. */
export function withHistory(
  configMap: KubeObject,
  items: HistoryItem[],
  changed: Map<string, Baseline | undefined>,
): KubeObject {
  const binaryData = new Map(Object.entries(texts.parse(configMap.binaryData)));
  for (const gateway of changed.keys()) binaryData.delete(keyFor(gateway));
  for (const [gateway, baseline] of changed) {
    const text = baseline && encode(baseline);
    const room = BASELINES_BYTES - sumOf([...binaryData.values()], ({ length }) => length);
    if (text) binaryData.set(keyFor(gateway), text.length <= room ? text : TOO_LARGE);
  }
  const changes = `[${bounded(items).join(",\n")}]`;
  return {
    ...configMap,
    data: { changes },
    binaryData: binaryData.size > 0 ? Object.fromEntries(binaryData) : undefined,
  };
}

/** The namespace with the most items gives up its oldest, so one team's edits do not push out another's. */
function bounded(items: HistoryItem[]): string[] {
  const kept = new Map(items.map((item) => [item, JSON.stringify(item)]));
  const queues = [...groupBy(items, ({ object }) => namespaceIn(object)).values()];
  let bytes = sumOf([...kept.values()], Buffer.byteLength);
  while (kept.size > MOST_ITEMS || bytes > ITEMS_BYTES) {
    const oldest = queues.reduce((longest, queue) => (queue.length > longest.length ? queue : longest)).shift();
    if (!oldest) break;
    bytes -= Buffer.byteLength(kept.get(oldest) ?? "");
    kept.delete(oldest);
  }
  return [...kept.values()];
}

export type LostAuth = { rule: string; time: string; cause: string; credentials: State["credentials"] };

/** The rules that have lately come to need fewer credentials, and still do. */
export function lostAuthIn(baselines: Iterable<Baseline | undefined>, now: Date): LostAuth[] {
  const lost = [...baselines].flatMap((baseline = []) =>
    baseline.flatMap(({ rule, loss, goneAt, state: { credentials } }) =>
      loss && !goneAt && isRecent(loss.time, now) ? { rule, time: loss.time, cause: loss.cause, credentials } : [],
    ),
  );
  return [...groupBy(lost, ({ rule }) => rule).values()].flatMap((same) => same.slice(0, 1));
}

export function isRecent(time: string, now: Date): boolean {
  return now.getTime() - Date.parse(time) < MEMORY_MS;
}
