import { setMaxListeners } from "node:events";
import { finished } from "node:stream/promises";
import { ApiError, statusOf } from "../kube/client.ts";
import { type ApiRequest, Connection } from "../kube/connection.ts";
import { backoffMs } from "../util/backoff.ts";

/** While a request takes longer than this, the API server is probed this often. */
const PROBE_EVERY_MS = 500;
const PATIENCE_MS = { least: 1000, most: 5000 };
const TICK_MS = 100;
const PAUSE_MS = { first: 2000, longest: 60_000 };

/**
 * A circuit breaker for a cluster that shares its functions with others. If a request is slow and a probe gets no answer
 * either, all requests fail at once for a while. So a cluster that hangs takes seconds of a function's time, not minutes.
 */
export class GuardedConnection extends Connection {
  /** Whether the last request got a 401. */
  isRefused = false;
  #requests = sharedAbort();
  #probe: Promise<void> | undefined;
  #patienceMs = PATIENCE_MS.least;
  #outages = 0;
  #pausedUntil = 0;

  override async json(request: ApiRequest): Promise<unknown> {
    if (Date.now() < this.#pausedUntil) throw this.#unavailable();
    const { signal } = this.#requests;
    const probing = setInterval(() => this.#startProbe(), PROBE_EVERY_MS);
    try {
      const answer = await super.json({ ...request, signal });
      this.#outages = 0;
      this.isRefused = false;
      return answer;
    } catch (error) {
      this.isRefused = statusOf(error) === 401;
      throw signal.aborted ? this.#unavailable() : error;
    } finally {
      clearInterval(probing);
    }
  }

  #unavailable(): ApiError {
    return new ApiError(503, "the API server does not answer", Math.max(0, this.#pausedUntil - Date.now()));
  }

  #startProbe(): void {
    this.#probe ??= this.#isAlive().then((isAlive) => {
      this.#probe = undefined;
      if (isAlive) return;
      this.#pausedUntil = Date.now() + backoffMs(2 * this.#outages++, PAUSE_MS.first, PAUSE_MS.longest);
      this.#requests.abort();
      this.#requests = sharedAbort();
    });
  }

  async #isAlive(): Promise<boolean> {
    // Every fourth try waits longer, so that a cluster behind a very slow link is found. Its probes then set the patience.
    const patienceMs = this.#outages % 4 === 3 ? PATIENCE_MS.most : this.#patienceMs;
    const late = new AbortController();
    // Ticks are counted, since the clock also runs while this process plans for another cluster or is frozen.
    let waitedMs = 0;
    const ticking = setInterval(() => {
      waitedMs += TICK_MS;
      if (waitedMs >= patienceMs) late.abort();
    }, TICK_MS);
    try {
      await finished((await this.open({ path: "/livez", signal: late.signal })).resume());
    } catch (error) {
      // A proxy in front of the API server may refuse this path, which is an answer too.
      if ((statusOf(error) ?? 500) >= 500) return false;
    } finally {
      clearInterval(ticking);
    }
    this.#patienceMs = Math.min(Math.max(2 * waitedMs, PATIENCE_MS.least), PATIENCE_MS.most);
    return true;
  }
}

function sharedAbort(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
