import { formatPatch, structuredPatch } from "diff";
import * as z from "zod";
import { compare, isTopology, withRulesShown } from "../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { parseJsonAs } from "../../shared/api/parse.ts";
import { summarise } from "../../shared/util/format.ts";
import { isRecord } from "../../shared/util/json.ts";
import { type Colour, print, printAssumptions, printFindings, toYaml } from "../output/terminal.ts";
import { authLosses, describeAuthGains, describeLimitChanges } from "../output/traffic-changes.ts";
import { count, describeRemoval, section } from "../output/wording.ts";
import { hasStandInStatus } from "../preview/controllers.ts";
import type { Change } from "../preview/preview.ts";
import { review } from "../preview/review.ts";
import { fromCluster, type SourceFlags } from "../preview/source.ts";
import { blockersOf } from "../take-over/blockers.ts";

/** Past this many changed lines, finding the smallest diff would take minutes. The object is shown as replaced. */
const MOST_EDITS = 5000;
const VERSIONS = ["resourceVersion", "uid", "generation", "observedGeneration"];
const BOOKKEEPING = [...VERSIONS, "managedFields", "creationTimestamp", "lastTransitionTime"];

/** Exits as `kubectl diff` does: 0 for no change, 1 for some, and 2 on an error. */
export async function diff(flags: SourceFlags): Promise<void> {
  const { preview, namespace, connection } = fromCluster(flags);
  const settle = async (): Promise<string[][]> => {
    await preview.run();
    if (preview.errors().length > 0) throw new Error(summarise(preview.errors()));
    // One new object renumbers the whole topology, which would bury what the files do.
    const changes = (await preview.changes()).filter(
      ({ ref }) => !(flags.filename && isTopology(ref, preview.settings)),
    );
    return changes.map(unifiedDiff).filter(({ length }) => length > 0);
  };
  // With files, the cluster is reconciled first without them, so that only their own effect is shown.
  const unrelated = flags.filename ? await settle() : [];
  if (flags.filename) {
    preview.startOver();
    await preview.load(flags.filename, { ...flags, namespace });
  }
  const lines = (await settle()).flat();
  const decisions = await preview.decisions();
  const { before = decisions } = preview;
  await review(preview, decisions);

  if (unrelated.length > 0) {
    const message = `Sluice would change ${count(unrelated, "object")} even without these files. Leave out -f to see that`;
    preview.findings.add({ severity: "note", message });
  }
  print(process.stdout, lines, colourOf);
  const changes = compare(before, decisions);
  print(process.stderr, describeLimitChanges(changes));
  print(process.stderr, section("Requests that will need credentials:", describeAuthGains(changes)));
  print(process.stderr, section("Objects that would be deleted or replaced:", preview.removals.map(describeRemoval)));
  printAssumptions(preview.findings);
  printFindings(preview.findings);
  const blockers = [
    ...authLosses(changes).map(({ message }) => message),
    ...(flags.filename ? [] : await blockersOf(connection, decisions, preview.settings)),
  ];
  print(process.stderr, section("What blocks a take-over:", blockers));
  process.exitCode = preview.findings.has("error") ? 2 : Number(lines.length > 0);
}

function unifiedDiff({ ref, before, after }: Change): string[] {
  const old = textOf(before);
  const fresh = textOf(after);
  if (old === fresh) return [];
  const path = formatRef(ref).replace(" ", "/");
  const from = before ? `live/${path}` : "/dev/null";
  const to = after ? `planned/${path}` : "/dev/null";
  const options = { context: 3, maxEditLength: MOST_EDITS };
  const smallest = structuredPatch(from, to, old, fresh, undefined, undefined, options);
  const hunks = smallest ? formatPatch(smallest).trimEnd().split("\n").slice(3) : replacement(old, fresh);
  return [`--- ${from}`, `+++ ${to}`, ...hunks];
}

function replacement(old: string, fresh: string): string[] {
  const linesOf = (text: string): string[] => text.split("\n").slice(0, -1);
  const removed = linesOf(old).map((line) => `-${line}`);
  const added = linesOf(fresh).map((line) => `+${line}`);
  const range = ({ length }: string[]): string => `${Math.min(length, 1)},${length}`;
  return [`@@ -${range(removed)} +${range(added)} @@`, ...removed, ...added];
}

function textOf(object: KubeObject | undefined): string {
  const shown = object && hasStandInStatus(object) ? { ...object, status: undefined } : object;
  return shown ? toYaml(readable(shown), { sortMapEntries: true }) : "";
}

/** The wasm configuration shows its rules. Where it is JSON in one string, it is spread over lines. */
function readable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(readable);
  if (typeof value === "string" && value.startsWith('{"')) {
    const { value: json } = parseJsonAs(z.looseObject({ actionSets: z.array(z.unknown()) }), value);
    return json ? toYaml(readable(json), { sortMapEntries: true }) : value;
  }
  if (!isRecord(value)) return value;
  const fields = Object.entries("actionSets" in value ? withRulesShown(value) : value).filter(
    ([key, field]) => field !== undefined && !BOOKKEEPING.includes(key),
  );
  return Object.fromEntries(fields.map(([key, field]) => [key, readable(field)]));
}

function colourOf(line: string): Colour | undefined {
  if (/^(---|\+\+\+) /.test(line)) return "bold";
  return ({ "-": "red", "+": "green", "@": "cyan" } as const)[line.charAt(0)];
}
