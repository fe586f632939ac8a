// The control planes of the tests. Each of Vitest's workers starts one when it first needs it, and its files take turns on it.
import { inject, test } from "vitest";
import { Sandbox } from "../../scripts/sandbox/sandbox.ts";
import { object } from "./objects.ts";

export const NAMESPACES = ["kuadrant-system", "shop"];

/** What the API server keeps about itself, and may write at any time. */
const SERVER_KEYS =
  /\/(kube-system|flowschemas|prioritylevelconfigurations|ranges|servicecidrs)\/|\/kubernetes$|\/10\.96\.0\.1$/;

/**
 * Finds and removes objects in etcd itself. One request covers every kind and no finalizer can delay a removal,
 * yet the API server and its watchers see ordinary deletions.
 */
class Etcd {
  constructor(port) {
    this.url = `http://127.0.0.1:${port}/v3/kv`;
  }

  /** Such as `/registry/pods/shop/web`. */
  async keys() {
    const { kvs } = await this.#post("range", {
      key: btoa("/registry/"),
      range_end: btoa("/registry0"),
      keys_only: true,
    });
    return kvs.map(({ key }) => atob(key));
  }

  /** Looks again after each round, since a controller may have been making an object meanwhile. */
  async remove(isUnwanted) {
    for (let round = 0; ; round++) {
      const keys = (await this.keys()).filter(isUnwanted);
      if (keys.length === 0) return;
      if (round === 100) throw new Error(`these keep coming back: ${keys.join(", ")}`);
      await Promise.all(keys.map((key) => this.#post("deleterange", { key: btoa(key) })));
    }
  }

  async #post(method, body) {
    const response = await fetch(`${this.url}/${method}`, { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`etcd: ${await response.text()}`);
    return response.json();
  }
}

/** Without `crds` it has Sluice's own and the stand-ins'. `reset` takes it back to the objects that it started with. */
export async function startControlPlane(crds = undefined) {
  const sandbox = await Sandbox.start(inject("programs"), crds, {
    apiServerFlags: ["--enable-priority-and-fairness=false"],
  });
  const etcd = new Etcd(sandbox.plane.ports.etcd);
  const initial = new Set(await etcd.keys());
  return {
    sandbox,
    etcd,
    async reset() {
      await etcd.remove((key) => !initial.has(key) && !SERVER_KEYS.test(key));
      for (const namespace of NAMESPACES) await sandbox.apply(object(`Namespace ${namespace}`));
    },
  };
}

/** A hook of this `test` that asks for `shared` gets the worker's control plane, which stops with the worker. */
export const withSharedControlPlane = test.extend({
  shared: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const shared = await startControlPlane();
      await use(shared);
      await shared.sandbox.stop();
    },
    { scope: "worker" },
  ],
});
