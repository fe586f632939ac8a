import type { JsonRecord } from "../../../shared/util/json.ts";

/** One explanation, as text and as `-o json`. */
export type Answer = { lines: string[]; json: JsonRecord };
