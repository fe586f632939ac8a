// A fleet's monthly bill, from what one resync and one edit were measured to use, over loopback.
// The prices are for us-east-1 without the free tier. The first three are as third parties quoted them in 2026, and the rest are assumed.
import { sumOf } from "../../shared/util/collections.ts";
import { report } from "./report.ts";

const HOURS = 730;
const EACH_MONTH = { resync: HOURS * 6, edit: (HOURS / 24) * 100 };
const DOLLARS = {
  request: 0.5e-6,
  invocation: 0.2e-6,
  gigabyteSeconds: 0.0000133334,
  logBytes: 0.5 / 2 ** 30,
  series: 0.3,
  alarm: 0.1,
  secret: 0.4,
  secretRead: 0.05 / 10_000,
};
/** Five pollers on each FIFO queue and two on the delay queue, at one request in 20 seconds. */
const IDLE_POLLS = (12 * HOURS * 3600) / 20;
/** Lambda's own START, END and REPORT lines. */
const LOG_BYTES_AN_INVOCATION = 300;

const podCost = (cores, mebibytes) => HOURS * (cores * 0.04 + (mebibytes / 1024) * 0.005);
/** By the requests in their manifests, and by the memory that they were measured to use when idle. */
const WATCHERS = { requested: 2 * podCost(0.05, 128), used: 2 * podCost(0, 80) };
const GO_OPERATORS = { requested: podCost(0.415, 528), used: podCost(0, 179) };

/** What one call of `act` uses on average, until the queues are empty again. */
export async function usageOf({ aws, reconcile, relay, rest }, times, act) {
  const functions = [reconcile, relay];
  const [firstCall, firstLine] = [aws.calls.length, reconcile.log().length];
  const before = functions.map(({ usage }) => usage());
  for (let round = 0; round < times; round++) await act().then(rest);
  const added = (field) =>
    sumOf(functions, (one) => one.usage()[field] - before[functions.indexOf(one)][field]) / times;
  const sends = aws.calls.slice(firstCall).filter(({ action }) => action === "SendMessageBatch");
  const lines = reconcile
    .log()
    .slice(firstLine)
    .filter(({ _aws }) => _aws);
  return {
    messages: sumOf(sends, ({ request }) => request.Entries.length) / times,
    // Each invocation stands for one receive and one delete.
    request: sends.length / times + 2 * added("invocations"),
    invocation: added("invocations"),
    gigabyteSeconds: added("gigabyteSeconds"),
    logBytes: added("logBytes") + added("invocations") * LOG_BYTES_AN_INVOCATION,
    series: lines.flatMap(
      ({
        _aws: {
          CloudWatchMetrics: [{ Dimensions, Metrics }],
        },
        ...labels
      }) => Dimensions.map((names) => `${Metrics[0].Name} ${names.map((name) => labels[name])}`),
    ),
  };
}

export function reportCosts(usage) {
  for (const [work, { series, ...amounts }] of Object.entries(usage))
    for (const [unit, amount] of Object.entries(amounts)) report(`one ${work}`, amount, unit);
  const series = new Set(Object.values(usage).flatMap((one) => one.series)).size;
  report("custom metrics", series, "series");
  const monthly = (unit) => sumOf(Object.entries(usage), ([work, one]) => one[unit] * EACH_MONTH[work] * DOLLARS[unit]);
  const rows = [1, 10, 100].map((clusters) => {
    const items = {
      "SQS and alarms": IDLE_POLLS * DOLLARS.request + 5 * DOLLARS.alarm + clusters * monthly("request"),
      Lambda: clusters * (monthly("invocation") + monthly("gigabyteSeconds")),
      Logs: clusters * monthly("logBytes"),
      "Custom metrics": series * DOLLARS.series,
      // Each resync and each edit is assumed to make two instances read the entry.
      Registry: clusters * (DOLLARS.secret + 2 * (EACH_MONTH.resync + EACH_MONTH.edit) * DOLLARS.secretRead),
    };
    const aws = sumOf(Object.values(items), Number);
    const totals = ["requested", "used"].flatMap((basis) => [
      [`Sluice, pods as ${basis}`, aws + clusters * WATCHERS[basis]],
      [`Go, pods as ${basis}`, clusters * GO_OPERATORS[basis]],
    ]);
    return [clusters, [...Object.entries(items), ["AWS", aws], ...totals]];
  });
  for (const [index, [item]] of rows[0][1].entries())
    console.log(
      `     ${item}: ${rows.map(([clusters, costs]) => `$${costs[index][1].toFixed(2)} for ${clusters}`).join(", ")}`,
    );
}
