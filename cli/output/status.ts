// What `sluice status` prints. It is cut to fit one screen, and `-o json` has everything.
import { present } from "../../shared/util/collections.ts";
import { groupByType, type Item } from "../on-call/attention.ts";
import { describeAge, indented, moreInJson, section } from "./wording.ts";

export type ClusterStatus = { context: string; needsAttention: boolean; items: Item[] };

/** The items of all clusters share these lines, but each type keeps at least one. */
const ITEM_LINES = 24;
const LONGEST_MESSAGE = 200;

export const TITLES: Record<Item["type"], string> = {
  NotChecked: "Could not be checked",
  NotRunning: "Not running",
  Paused: "Paused",
  NotReady: "Not ready",
  AuthenticationLost: "Rules that lost their authentication",
  GatewayFrozen: "Frozen gateways",
  NotEnforced: "Policies that are not enforced",
  Degraded: "Policies that are in place, but have a problem",
  StoredDiffers: "Gateways whose stored limits or auth differ from their policies",
  PodsHeld: "Held pods",
  ReleaseFailed: "Releases that failed after their pods started",
  MetricFailing: "Metrics that cannot be fetched",
  FlagsNotAccepted: "Feature flags that are not accepted",
  Note: "For information",
};

export function describeStatuses(statuses: ClusterStatus[]): string[] {
  const groupCount = statuses.flatMap(({ items }) => groupByType(items)).length;
  const most = Math.max(1, Math.floor(ITEM_LINES / groupCount));
  return statuses.flatMap(({ context, items }) => {
    const { length } = items.filter(({ type }) => type !== "Note");
    const sections = groupByType(items).flatMap(({ type, items: own }) => {
      const lines = own.slice(0, most).flatMap((item, index) => describeItem(item, index === 0));
      return section(TITLES[type], [...lines, ...moreInJson(own.length - most)]);
    });
    return [
      `${context}: ${length === 1 ? "1 thing needs" : length > 1 ? `${length} things need` : "nothing needs"} attention`,
      ...indented(sections),
    ];
  });
}

function describeItem({ object, message, seconds, advice = [] }: Item, hasAdvice: boolean): string[] {
  const subject = present([object, seconds !== undefined && `for ${describeAge(seconds * 1000)}`]).join(", ");
  const text = message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}...` : message;
  return [subject ? `${subject}: ${text}` : text, ...indented(hasAdvice ? advice : [])];
}
