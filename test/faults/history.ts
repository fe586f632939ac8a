// Every state that the cluster passed through, so that a fault which mends itself is caught too.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { formatRef } from "../../shared/api/object.ts";
import { collectionPath } from "../../shared/kube/requests.ts";
import { authActionsOn, isProtected } from "../support/data-plane/auth.ts";
import { ruleSetsOf } from "../support/data-plane/kuadrant-configs.ts";
import { isGated } from "../support/gates/keptn.ts";
import { kindNamed, LIMITADOR } from "../support/objects.ts";

export const FILE = "ConfigMap kuadrant-system/limitador-limits-config-limitador";
export const PLUGIN = "WasmPlugin shop/kuadrant-gw";

export class History {
  #changes = [];
  #stop = new AbortController();

  static async record({ connection }) {
    const history = new History();
    const kinds = [
      "Limitador",
      "WasmPlugin",
      "AuthConfig",
      "ConfigMap",
      "Deployment",
      "Pod",
      "Job",
      "Certificate",
      "DNSRecord",
    ].map(kindNamed);
    await Promise.all(kinds.map((kind) => new Promise((listed) => void history.#follow(connection, kind, listed))));
    return history;
  }

  async #follow(connection, kind, listed) {
    const { signal } = this.#stop;
    const path = collectionPath(kind);
    while (!signal.aborted) {
      try {
        const { items, metadata } = await connection.json({ path, signal });
        for (const item of items) this.#changes.push({ type: "ADDED", object: { ...item, ...kind } });
        listed();
        const query = { watch: "true", resourceVersion: metadata.resourceVersion };
        const input = await connection.open({ path, query, signal, silenceMs: 600_000 });
        for await (const line of createInterface({ input })) this.#changes.push(JSON.parse(line));
      } catch {
        await sleep(50);
      }
    }
  }

  stop() {
    this.#stop.abort();
  }

  /** One etcd numbers the changes of all kinds in one order. */
  *#states() {
    const versionOf = ({ object }) => Number(object.metadata.resourceVersion);
    const changes = this.#changes.filter(({ type }) => type !== "ERROR");
    const state = new Map();
    for (const { type, object } of changes.sort((left, right) => versionOf(left) - versionOf(right))) {
      if (type === "DELETED") state.delete(formatRef(object));
      else state.set(formatRef(object), object);
      yield { state, changed: object };
    }
  }

  /** Each change that left one of these routes unlimited after it had been limited. */
  lostLimits(routes) {
    const [limited, losses] = [new Set(), []];
    for (const { state, changed } of this.#states()) {
      for (const route of routes) {
        if (isLimited(state, route)) limited.add(route);
        else if (limited.delete(route)) losses.push(`${route}, by ${formatRef(changed)}`);
      }
    }
    return [...losses, ...routes.filter((route) => !limited.has(route)).map((route) => `${route}, at the end`)];
  }

  /** Each change that took the auth action from one of these routes, or an AuthConfig from an action that had it. */
  lostAuth(routes) {
    const [held, losses] = [new Set(), []];
    for (const { state, changed } of this.#states()) {
      const note = (what, holds) =>
        holds ? held.add(what) : held.delete(what) && losses.push(`${what}, by ${formatRef(changed)}`);
      for (const route of routes) {
        const hostname = `${route}.example.com`;
        note(route, isProtected(state.get(PLUGIN), hostname));
        for (const { scope } of authActionsOn(state.get(PLUGIN), hostname).filter(Boolean))
          note(scope, state.has(`AuthConfig kuadrant-system/${scope}`));
      }
    }
    return [...losses, ...routes.filter((route) => !held.has(route)).map((route) => `${route}, at the end`)];
  }

  /** Each deletion of a Certificate or a DNSRecord, by its hostname. */
  deletedOutputs() {
    const deleted = this.#changes.flatMap(({ type, object }) => (type === "DELETED" ? object : []));
    return deleted.flatMap(({ kind, spec }) =>
      ["Certificate", "DNSRecord"].includes(kind) ? `${kind} ${spec.rootHost ?? spec.dnsNames}` : [],
    );
  }

  /** Each pod that was without its gate before the check of its workload had passed. */
  earlyReleases() {
    const [passed, early, leftovers] = [new Set(), new Set(), new Set()];
    for (const { state, changed } of this.#states()) {
      const { name, uid, annotations = {} } = changed.metadata;
      // While the previous run is cleared away, its ReplicaSets make pods in a namespace that has opted out again.
      const hasDeployment = state.has(`Deployment shop/${annotations["keptn.sh/workload"]}`);
      if (changed.kind === "Pod" && annotations["keptn.sh/pre-deployment-tasks"] && !hasDeployment) leftovers.add(uid);
      // By its pod, since a Job can be Complete before it has counted that pod.
      if (changed.kind === "Pod" && changed.status?.phase === "Succeeded") passed.add(commandOf(changed));
      const check = changed.kind === "Pod" && annotations["keptn.sh/pre-deployment-tasks"];
      if (check && !leftovers.has(uid) && !isGated(changed) && !passed.has(check)) early.add(name);
    }
    return [...early];
  }

  /** The command of each Job that ever existed. */
  checksRun() {
    const jobs = this.#changes.map(({ object }) => object).filter(({ kind }) => kind === "Job");
    return [...new Map(jobs.map((job) => [job.metadata.uid, commandOf(job.spec.template)])).values()].sort();
  }
}

const commandOf = (pod) => pod.spec.containers[0].command[0];

function isLimited(state, route) {
  const sets = ruleSetsOf(state.get(PLUGIN)) ?? [];
  const counted = sets
    .flatMap(({ actions }) => actions)
    .flatMap(({ scope, conditionalData }) => (scope === route ? conditionalData : []));
  const limits = (state.get(LIMITADOR)?.spec?.limits ?? []).filter(({ namespace }) => namespace === route);
  return (
    counted.length > 0 &&
    counted.every(({ data }) => limits.some(({ conditions }) => conditions[0].includes(data[0].expression.key))) &&
    state.get(FILE)?.data["limitador-config.yaml"].includes(`"${route}"`)
  );
}
