import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MemoryQueue } from "../../shared/queues/memory-queue.ts";
import { newMessage } from "../../shared/queues/message.ts";
import { recordingLog } from "../support/log.ts";

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

/** Each delivery takes 100 ms. */
function setUp(fails = () => false) {
  const deliveries = [];
  const queue = new MemoryQueue(async ({ messages: [{ id, body }] }, stopping) => {
    const message = JSON.parse(body);
    deliveries.push(`${Date.now()} ${message.key} ${message.cause}`);
    await new Promise((resolve) => setTimeout(resolve, 100));
    if (stopping.aborted) deliveries.push("told to stop");
    if (fails(message)) throw new Error("broken");
    return [{ id, outcome: "unchanged" }];
  }, recordingLog().log);
  queue.start();
  const send = (key, cause, at = undefined) => queue.send(newMessage("f", key, cause), at && new Date(at));
  return { queue, deliveries, send };
}

test("one key runs once at a time, and all that came meanwhile is one more run", async () => {
  const { deliveries, send } = setUp();
  for (const cause of ["first", "second", "third"]) await send("a", cause);
  await send("b", "other");
  await vi.runAllTimersAsync();
  expect(deliveries).toEqual(["0 a first", "0 b other", "100 a second"]);
});

test("timers for one key merge into the earliest, and a change does not wait for one", async () => {
  const { deliveries, send } = setUp();
  for (const at of [5000, 2000, 9000]) await send("a", "timer", at);
  await send("b", "retry", 60_000);
  await send("b", "fix");
  await vi.runAllTimersAsync();
  expect(deliveries).toEqual(["0 b fix", "2000 a timer"]);
});

test("a delivery that throws comes again, later each time", async () => {
  const { deliveries, send } = setUp(({ attempt }) => attempt < 2);
  await send("a", "x");
  await vi.runAllTimersAsync();
  expect(deliveries).toEqual(["0 a x", "1100 a x", "3200 a x"]);
});

test("eight keys run at once, and the rest in turn", async () => {
  const { deliveries, send } = setUp();
  for (const key of "abcdefghi") await send(key, "x");
  await vi.runAllTimersAsync();
  expect(deliveries.slice(-2)).toEqual(["0 h x", "100 i x"]);
});

test("stopping waits for what runs and keeps the rest for the next start", async () => {
  const { queue, deliveries, send } = setUp();
  await send("a", "running");
  await send("a", "waiting");
  const stopped = queue.stop().then(() => Date.now());
  await vi.runAllTimersAsync();
  expect([await stopped, deliveries]).toEqual([100, ["0 a running", "told to stop"]]);
  queue.start();
  await vi.runAllTimersAsync();
  expect(deliveries.at(-1)).toBe("100 a waiting");
});

test("fetches of metrics take no room from other keys, and do not delay a stop", async () => {
  const { queue, deliveries, send } = setUp();
  for (let index = 0; index < 130; index++) await queue.send(newMessage("metrics", `shop/m${index}`, "timer"));
  await send("a", "change");
  await vi.advanceTimersByTimeAsync(150);
  expect(deliveries.slice(127)).toEqual([
    "0 shop/m127 timer",
    "0 a change",
    "100 shop/m128 timer",
    "100 shop/m129 timer",
  ]);
  await queue.stop();
  expect(Date.now()).toBe(150);
});

test.each([
  ["retry", "before", undefined],
  ["retry", "after", undefined],
  ["timer", "before", { Gateway: "7" }],
  ["timer", "after", { Gateway: "7" }],
])("a change that replaces a %s sent %s it has the versions %o", async (cause, order, expected) => {
  const delivered = [];
  const queue = new MemoryQueue(async ({ messages: [{ id, body }] }) => {
    delivered.push(JSON.parse(body));
    return [{ id, outcome: "unchanged" }];
  }, recordingLog().log);
  const sends = [
    [newMessage("f", "a", cause), new Date(5000)],
    [{ ...newMessage("f", "a", "edit"), versions: { Gateway: "7" } }],
  ];
  for (const send of order === "before" ? sends : sends.reverse()) await queue.send(...send);
  queue.start();
  await vi.runAllTimersAsync();
  expect(delivered.map((message) => [message.cause, message.versions])).toEqual([["edit", expected]]);
});
