import { describeCause } from "../../functions/data-plane/inspect.ts";
import type { HistoryItem } from "../../shared/api/history.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { durationMs } from "../../shared/util/duration.ts";
import { historyOf } from "../on-call/history.ts";
import { print, printErrors, printJson } from "../output/terminal.ts";
import { section } from "../output/wording.ts";
import { fromCluster, type SourceFlags } from "../preview/source.ts";

const SHOWN_ITEMS = 50;
const SHOWN_RULES = 3;

type Flags = SourceFlags & { since?: string; until?: string; output: "text" | "json" };

/** Exits with 1 if a part of the history could not be read. */
export async function history(text: string | undefined, flags: Flags): Promise<void> {
  const since = timeOf("since", flags.since) ?? -Infinity;
  const until = timeOf("until", flags.until) ?? Infinity;
  const whole = await historyOf(fromCluster(flags).preview, flags.namespace);
  const items = whole.items.filter(
    ({ time, name, object, manager, rules = [] }) =>
      Date.parse(time) >= since &&
      Date.parse(time) <= until &&
      [name, object, manager, ...rules].some((one) => one?.toLowerCase().includes(text?.toLowerCase() ?? "")),
  );
  if (flags.output === "json") printJson({ ...whole, items });
  else {
    const shown = flags.since ? items : items.slice(-SHOWN_ITEMS);
    const hidden = items.length - shown.length;
    const lines = [
      hidden > 0 && `${hidden} earlier changes are left out. --since lists them.`,
      ...[...groupBy(shown, titleOf)].flatMap(([title, same]) => section(title, same.map(describeItem))),
      shown.length === 0 && `No change is recorded${whole.since ? `. The record began at ${whole.since}` : ""}.`,
    ];
    print(process.stdout, present(lines), (line) => (line.startsWith("  lost") ? "red" : undefined));
  }
  printErrors(whole.errors);
  process.exitCode = Number(whole.errors.length > 0);
}

/** A time without a zone is local, and one without a date is the last time that the clock showed it. */
export function timeOf(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ago = durationMs(text.replace(/^(\d+)d$/, (_, days) => `${days * 24}h`));
  if (ago !== undefined) return Date.now() - ago;
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  const today = hours && new Date().setHours(Number(hours), Number(minutes), 0, 0);
  if (today) return today > Date.now() ? today - 24 * 3_600_000 : today;
  // JavaScript would take a date without a time for UTC.
  const time = /^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text.replace(/^[\d-]+$/, "$&T00:00"));
  if (time) return time;
  throw new Error(`--${flag}: ${JSON.stringify(text)} is not a time such as 2h, 3d, 03:00 or 2026-05-01T03:00Z`);
}

function titleOf(item: HistoryItem): string {
  const { time, subject, object, manager } = item;
  return `${time}  ${subject === "release" ? present([object, manager]).join(", by ") : describeCause(item)}`;
}

function describeItem({ subject, change, name, before, after, rules = [], ruleCount = 0 }: HistoryItem): string {
  const values = before !== undefined && after !== undefined ? `from ${before} to ${after}` : (before ?? after);
  if (subject === "release") return `${name}: ${values}`;
  const more = ruleCount > SHOWN_RULES ? ` and ${ruleCount - SHOWN_RULES} more` : "";
  return `${change} ${name} on ${rules.slice(0, SHOWN_RULES).join(", ")}${more}: ${values}`;
}
