// A short sample of the faults. `npm run test:faults` runs them all.
import { expect, test } from "vitest";
import { surviveApiFaults, surviveKill } from "../faults/injections.ts";
import { underFaults } from "../faults/scenario.ts";

underFaults("a sample of faults", (cluster, stage) => {
  test("writes meet conflicts, and lose their replies", () =>
    surviveApiFaults(cluster, stage, ["409", "reset after the write"], 1));

  test("the process is killed halfway through its writes", async () => {
    expect(await surviveKill(stage, Math.floor(stage.calmWrites / 2))).toBe(true);
  });
});
