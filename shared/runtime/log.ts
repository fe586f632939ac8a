import { type DestinationStream, type LevelWithSilent, type Logger, pino } from "pino";

export type Log = Logger;

export function createLog(level: LevelWithSilent, destination?: DestinationStream): Log {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, destination);
}
