import { createLog } from "../../shared/runtime/log.ts";

export function recordingLog(level = "debug") {
  const lines = [];
  return { lines, log: createLog(level, { write: (line) => lines.push(JSON.parse(line)) }) };
}
