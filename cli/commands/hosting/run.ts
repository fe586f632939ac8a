import { createReconcilers } from "../../../functions/index.ts";
import { startUp } from "./process.ts";
import { type WatchFlags, watchUntilSignalled } from "./watch.ts";

export function run(flags: WatchFlags): Promise<void> {
  const options = startUp();
  return watchUntilSignalled(flags, options, { here: createReconcilers(options.settings) });
}
