import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../shared/api/object.ts";
import { ApiError, type Client } from "../../shared/kube/client.ts";
import { updateField } from "../../shared/kube/writes.ts";
import type { Consumer } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { pause } from "../../shared/util/backoff.ts";
import { messageOf } from "../../shared/util/errors.ts";

export const LEASE_NAME = "sluice";

const RENEW_EVERY_MS = 2000;
/** The holder stops this long after its last renewal began, well before anyone else takes the Lease for expired. */
const STEP_DOWN_MS = 10_000;
const EXPIRY_SECONDS = 15;

const leaseSpec = z
  .looseObject({ holderIdentity: z.string().optional(), leaseTransitions: z.number().default(0) })
  .catch({ leaseTransitions: 0 });

/** Runs `work` only while this process holds the Lease. Two in-memory queues know nothing of each other. */
export class Leadership implements Consumer {
  /** False until it is known who holds the Lease. */
  decided = false;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #ref: Ref;
  readonly #stop = new AbortController();
  #campaign: Promise<void> = Promise.resolve();
  #stepDown: NodeJS.Timeout | undefined;
  #leading = false;
  /** Expiry is measured from when this process saw the last renewal, so that no two clocks are compared. */
  #rival: { holder: string; version: string | undefined; seenAt: number } | undefined;

  constructor(
    private readonly client: Client,
    namespace: string,
    private readonly work: Consumer,
    private readonly log: Log,
  ) {
    this.#ref = refTo(kinds.Lease, namespace, LEASE_NAME);
  }

  /** Why this process runs nothing, if it does not. */
  standby(): string | undefined {
    return this.#leading
      ? undefined
      : `this process is on standby: ${formatRef(this.#ref)} is held by ${this.#rival?.holder ?? "nobody yet"}`;
  }

  start(): void {
    this.#campaign = this.#run();
  }

  /** Gives the Lease up, so that the next process need not wait for it to expire. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#campaign;
    await this.#follow();
    try {
      const lease = await this.client.get(this.#ref);
      if (!lease || leaseSpec.parse(lease.spec).holderIdentity !== this.#identity) return;
      await this.client.write(updateField(lease, ["spec", "holderIdentity"], undefined));
    } catch (error) {
      this.log.warn({ error: messageOf(error) }, "cannot release the Lease");
    }
  }

  async #run(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      const began = performance.now();
      try {
        if (await this.#claim()) this.#lead(STEP_DOWN_MS - (performance.now() - began));
        else await this.#follow();
        this.decided = true;
      } catch (error) {
        if (!(error instanceof ApiError && error.code === 409))
          this.log.warn({ error: messageOf(error) }, "cannot claim the Lease");
      }
      await pause(RENEW_EVERY_MS, this.#stop.signal);
    }
  }

  async #claim(): Promise<boolean> {
    const lease = await this.client.get(this.#ref);
    if (this.#isHeldByRival(lease)) return false;
    const stored = leaseSpec.parse(lease?.spec);
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    const takeOver =
      stored.holderIdentity === this.#identity
        ? {}
        : { acquireTime: renewTime, leaseTransitions: stored.leaseTransitions + (lease ? 1 : 0) };
    const spec = {
      ...stored,
      ...takeOver,
      holderIdentity: this.#identity,
      leaseDurationSeconds: EXPIRY_SECONDS,
      renewTime,
    };
    if (lease) return (await this.client.write(updateField(lease, ["spec"], spec))) !== undefined;
    try {
      await this.client.write({ action: "create", desired: { ...this.#ref, spec } });
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 404)) throw error;
      // No pod can run in a namespace that does not exist, so there is no other replica.
      if (!this.#leading)
        this.log.warn({ lease: formatRef(this.#ref) }, "running without the Lease until its namespace exists");
    }
    return true;
  }

  #isHeldByRival(lease: KubeObject | undefined): boolean {
    // Deleting the Lease does not stop its holder, so the last one seen counts until it expires.
    if (lease) {
      const { holderIdentity: holder } = leaseSpec.parse(lease.spec);
      const version = lease.metadata.resourceVersion;
      if (!holder || holder === this.#identity) this.#rival = undefined;
      else if (this.#rival?.version !== version) this.#rival = { holder, version, seenAt: performance.now() };
    }
    return this.#rival !== undefined && performance.now() - this.#rival.seenAt < EXPIRY_SECONDS * 1000;
  }

  #lead(forMs: number): void {
    if (forMs <= 0 || this.#stop.signal.aborted) return;
    clearTimeout(this.#stepDown);
    this.#stepDown = setTimeout(() => void this.#follow(), forMs);
    if (this.#leading) return;
    this.#leading = true;
    this.log.info({ lease: formatRef(this.#ref) }, "leading");
    this.work.start();
  }

  async #follow(): Promise<void> {
    clearTimeout(this.#stepDown);
    if (this.#leading || !this.decided)
      this.log.info({ lease: formatRef(this.#ref), holder: this.#rival?.holder }, "on standby");
    this.#leading = false;
    await this.work.stop();
  }
}
