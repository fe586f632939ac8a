import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Coalescer } from "../../infra/watcher/coalescer.ts";
import { newMessage } from "../../shared/queues/message.ts";
import { recordingLog } from "../support/log.ts";
import { NOW } from "../support/memory.ts";

beforeEach(() => vi.useFakeTimers({ now: NOW }));
afterEach(() => vi.useRealTimers());

const elapsed = () => Date.now() - NOW.getTime();

function setUp(isDown = () => false) {
  const sent = [];
  const { log, lines } = recordingLog("warn");
  const send = async ({ key, cause }) => {
    if (isDown()) throw new Error("down");
    sent.push({ at: elapsed(), key, cause });
  };
  const coalescer = new Coalescer({ send }, log);
  const wake = (cause, key = "a", canWait = false) => coalescer.wake(newMessage("f", key, cause), canWait);
  const keepWaking = async (count, everyMs, causeOf) => {
    for (let index = 0; index < count; index++) {
      wake(causeOf(index));
      await vi.advanceTimersByTimeAsync(everyMs);
    }
  };
  return { sent, lines, wake, keepWaking };
}

test("a quiet key goes at once, and a burst adds one trailing message", async () => {
  const { sent, wake } = setUp();
  for (const cause of ["1", "2", "3"]) wake(cause);
  wake("other", "b");
  await vi.runAllTimersAsync();
  expect(sent).toEqual([
    { at: 0, key: "a", cause: "1" },
    { at: 0, key: "b", cause: "other" },
    { at: 30, key: "a", cause: "3" },
  ]);
});

test("a change that can wait goes with the next one, or alone after a second", async () => {
  const { sent, wake } = setUp();
  for (const key of ["a", "b"]) wake("spec", key, true);
  await vi.advanceTimersByTimeAsync(400);
  wake("status", "a");
  wake("another spec", "b", true);
  await vi.runAllTimersAsync();
  expect(sent).toEqual([
    { at: 400, key: "a", cause: "status" },
    { at: 1000, key: "b", cause: "another spec" },
  ]);
});

test("1,000 changes in 10 seconds make at most 20 messages, never two seconds apart, and the last is covered", async () => {
  const { sent, keepWaking } = setUp();
  await keepWaking(1000, 10, String);
  await vi.runAllTimersAsync();
  expect(sent.length).toBeLessThanOrEqual(20);
  expect(Math.max(...sent.slice(1).map(({ at }, index) => at - sent[index].at))).toBeLessThan(2000);
  expect(sent.at(-1).cause).toBe("999");
});

test("a key stays dirty until a send is confirmed", async () => {
  const { sent, wake } = setUp(() => elapsed() < 60_000);
  wake("only change");
  await vi.runAllTimersAsync();
  expect(sent).toEqual([{ at: 60_000, key: "a", cause: "only change" }]);
});

test("an object that never rests is reported once and slowed, but holds up no other object", async () => {
  const { sent, lines, wake, keepWaking } = setUp();
  await keepWaking(620, 100, () => "fought over");
  sent.length = 0;
  await keepWaking(200, 100, () => "fought over");
  expect(sent).toHaveLength(4);
  expect(lines).toMatchObject([{ level: "warn", key: "a", cause: "fought over" }]);
  wake("a user's edit");
  await vi.advanceTimersByTimeAsync(300);
  expect(sent.at(-1).cause).toBe("a user's edit");
});

test("a key that many objects keep busy is not slowed", async () => {
  const { lines, keepWaking } = setUp();
  await keepWaking(1200, 100, String);
  expect(lines).toEqual([]);
});
