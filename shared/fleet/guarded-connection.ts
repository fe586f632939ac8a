import { setMaxListeners } from "node:events";
import { finished } from "node:stream/promises";
import { statusOf } from "../kube/client.ts";
import { type ApiRequest, Connection } from "../kube/connection.ts";
import { backoffMs } from "../util/backoff.ts";

/** While a request takes longer than this, the API server is probed this often. */
const PROBE_EVERY_MS = 500;
/** How long a probe may take before the server counts as down. It grows for a server whose probes are slow. */
const PATIENCE_MS = { least: 1000, most: 10_000 };
const TICK_MS = 100;
const PAUSE_MS = { first: 15_000, longest: 60_000 };

const UNAVAILABLE = "the API server does not answer";

/**
 * A circuit breaker for a cluster that shares its functions with others. If a request is slow and a probe gets no answer
 * either, all requests fail at once until a probe is answered. So a cluster that hangs takes seconds of a function's time.
 */
export class GuardedConnection extends Connection {
  /** Whether the last request got a 401. */
  isRefused = false;
  #requests = sharedAbort();
  /** At most two run: one that began during a pause, and one that did not. */
  readonly #probes = new Set<boolean>();
  #patienceMs = PATIENCE_MS.least;
  #outages = 0;
  /** Requests are tried again from this time in any case, since Lambda may freeze every probe that nobody waits for. */
  #pausedUntil = 0;

  override async json(request: ApiRequest): Promise<unknown> {
    if (Date.now() < this.#pausedUntil) {
      void this.#probe();
      throw new Error(UNAVAILABLE);
    }
    // Signing in can take several calls to AWS, which say nothing of the API server.
    await this.signIn();
    const { signal } = this.#requests;
    const probing = setInterval(() => this.#probe(), PROBE_EVERY_MS);
    try {
      const answer = await super.json({ ...request, signal });
      this.#outages = 0;
      this.isRefused = false;
      return answer;
    } catch (error) {
      this.isRefused = statusOf(error) === 401;
      throw signal.aborted ? new Error(UNAVAILABLE) : error;
    } finally {
      clearInterval(probing);
    }
  }

  async #probe(): Promise<void> {
    const isPaused = Date.now() < this.#pausedUntil;
    if (this.#probes.has(isPaused)) return;
    this.#probes.add(isPaused);
    // A probe that began during a pause cannot start the next one, or no request would ever be tried again.
    const fail = isPaused ? () => {} : () => this.#pause();
    const late = new AbortController();
    await this.signIn().catch(() => {});
    // Ticks are counted, since the clock also runs while this process plans for another cluster or is frozen.
    let waitedMs = 0;
    const ticking = setInterval(() => {
      waitedMs += TICK_MS;
      if (waitedMs === this.#patienceMs) fail();
      if (waitedMs >= PATIENCE_MS.most) late.abort();
    }, TICK_MS);
    const isAlive = await this.open({ path: "/livez", signal: late.signal })
      .then((response) => finished(response.resume()))
      // A proxy in front of the API server may refuse this path, which is an answer too.
      .then(
        () => true,
        (error) => (statusOf(error) ?? 500) < 500,
      );
    clearInterval(ticking);
    this.#probes.delete(isPaused);
    if (!isAlive) return fail();
    this.#pausedUntil = 0;
    this.#patienceMs = Math.min(Math.max(2 * waitedMs, PATIENCE_MS.least), PATIENCE_MS.most);
  }

  #pause(): void {
    if (Date.now() < this.#pausedUntil) return;
    this.#pausedUntil = Date.now() + backoffMs(this.#outages++, PAUSE_MS.first, PAUSE_MS.longest);
    this.#requests.abort();
    this.#requests = sharedAbort();
  }
}

function sharedAbort(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
