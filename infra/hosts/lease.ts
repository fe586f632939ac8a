import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import * as z from "zod";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../shared/api/object.ts";
import { type Client, statusOf } from "../../shared/kube/client.ts";
import { create, updateField } from "../../shared/kube/writes.ts";
import type { Consumer } from "../../shared/queues/queue.ts";
import type { Log } from "../../shared/runtime/log.ts";
import { pause } from "../../shared/util/backoff.ts";
import { messageOf } from "../../shared/util/errors.ts";

export const LEASE_NAME = "sluice";

export const RENEW_EVERY_MS = 2000;
/** The leader steps down this long after its last renewal began, well before another replica may take the Lease. */
const STEP_DOWN_MS = 10_000;
const EXPIRY_SECONDS = 15;

const leaseSpec = z
  .looseObject({ holderIdentity: z.string().optional(), leaseTransitions: z.number().default(0) })
  .catch({ leaseTransitions: 0 });

/** Leader election: runs `work` only while this process holds the Lease, since in-memory queues share no locks. */
export class Leadership implements Consumer {
  /** False until this process knows who holds the Lease. */
  decided = false;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #ref: Ref;
  readonly #stop = new AbortController();
  #campaign: Promise<void> = Promise.resolve();
  #stepDown: NodeJS.Timeout | undefined;
  #leading = false;
  /** The other holder. Its Lease expires by the local time at which a renewal was seen, so clock skew is harmless. */
  #rival: { holder: string; version: string | undefined; seenAt: number } | undefined;

  constructor(
    private readonly client: Client,
    namespace: string,
    private readonly work: Consumer,
    private readonly log: Log,
  ) {
    this.#ref = refTo(kinds.Lease, namespace, LEASE_NAME);
  }

  /** The reason that this process is on standby, or undefined while it leads. */
  standby(): string | undefined {
    const holder = this.#rival?.holder ?? "nobody yet";
    return this.#leading ? undefined : `this process is on standby: ${formatRef(this.#ref)} is held by ${holder}`;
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
        if (statusOf(error) !== 409) this.log.warn({ error: messageOf(error) }, "cannot claim the Lease");
      }
      await pause(RENEW_EVERY_MS, this.#stop.signal);
    }
  }

  async #claim(): Promise<boolean> {
    const lease = await this.client.get(this.#ref);
    if (this.#isHeldByRival(lease)) return false;
    const stored = leaseSpec.parse(lease?.spec);
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    const takeOver = { acquireTime: renewTime, leaseTransitions: stored.leaseTransitions + (lease ? 1 : 0) };
    const renewal = { holderIdentity: this.#identity, leaseDurationSeconds: EXPIRY_SECONDS, renewTime };
    const spec = { ...stored, ...(stored.holderIdentity !== this.#identity && takeOver), ...renewal };
    if (lease) return (await this.client.write(updateField(lease, ["spec"], spec))) !== undefined;
    try {
      await this.client.write(create({ ...this.#ref, spec }));
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
      // The Lease's namespace does not exist, so no other replica can be running in it.
      if (!this.#leading)
        this.log.warn({ lease: formatRef(this.#ref) }, "running without the Lease until its namespace exists");
    }
    return true;
  }

  #isHeldByRival(lease: KubeObject | undefined): boolean {
    // Deleting the Lease does not stop its holder, so the last known holder counts until its Lease would expire.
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
