// The routes that need no token. They are no Hono handlers, so that a watcher can answer them without loading Hono.
import type { Metrics } from "../shared/runtime/metrics.ts";

export interface Probes {
  metrics?: Metrics & { exposition?(): Promise<{ text: string; type: string }> };
  /** For `/readyz`. Without it, the host is always ready. */
  isReady?(): boolean;
}

type Answer = { status: 200 | 404 | 503; text: string; type?: string };

export const PLAIN_TEXT = "text/plain; charset=UTF-8";

const OK: Answer = { status: 200, text: "ok\n" };

export const PROBES = new Map<string, (probes: Probes) => Promise<Answer>>([
  ["/healthz", async () => OK],
  ["/readyz", async ({ isReady }) => (isReady?.() === false ? { status: 503, text: "not ready\n" } : OK)],
  [
    "/metrics",
    async ({ metrics }) =>
      metrics?.exposition ? { ...OK, ...(await metrics.exposition()) } : { status: 404, text: "404 Not Found" },
  ],
]);
