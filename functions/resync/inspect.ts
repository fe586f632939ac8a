export type { ResyncRequest } from "./index.ts";
