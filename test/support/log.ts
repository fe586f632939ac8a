import { createLog } from "../../shared/log.ts";

export function recordingLog() {
  const lines = [];
  return { lines, log: createLog("debug", { write: (line) => lines.push(JSON.parse(line)) }) };
}
