import { expect, onTestFinished, test, vi } from "vitest";
import { timeOf } from "../../cli/commands/history.ts";

test("a time without a zone is local, with or without a time of day", () => {
  vi.stubEnv("TZ", "Asia/Tokyo");
  onTestFinished(() => vi.unstubAllEnvs());
  const times = ["2026-05-01", "2026-05-01T00:00", "2026-04-30T15:00Z"].map((text) => timeOf("since", text));
  expect(new Set(times)).toEqual(new Set([Date.UTC(2026, 3, 30, 15)]));
  expect(() => timeOf("since", "2026-13-01")).toThrow('--since: "2026-13-01" is not a time');
});
