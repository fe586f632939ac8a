// What it costs the API server when many namespaces each hold a pod for a definition that does not exist.
import { setTimeout as sleep } from "node:timers/promises";
import { isGated, optedIn, task, web } from "../support/gates/keptn.ts";
import { inArena, timeUntil } from "./arena.ts";
import { report } from "./report.ts";

const NAMESPACES = Array.from({ length: 300 }, (_, index) => `team-${index}`);
const RESYNC_MINUTES = 10;

const inNamespace = (item, namespace) => ({ ...item, metadata: { ...item.metadata, namespace } });

export function waiting(setup) {
  return inArena({ ...setup, peers: undefined, countsReads: true }, async (arena) => {
    const requestsPerNamespace = async (act) => {
      await arena.writes();
      await act();
      return (await arena.writes()) / NAMESPACES.length;
    };
    const resync = () => fetch(`${arena.sluice.url}/resync`, { method: "POST" });
    await arena.start([], { admitsPods: true });
    for (const name of NAMESPACES) await arena.apply(optedIn(name));

    const pods = await arena.mirror("Pod");
    const deploy = async () => {
      for (const name of NAMESPACES) await arena.apply(inNamespace(web("1", { pre: "missing" }), name));
    };
    const held = () => [...pods.values()].filter(isGated).length;
    await timeUntil(deploy, () => held() === NAMESPACES.length);
    const cost = async (title) => {
      const between = await requestsPerNamespace(() => sleep(60_000));
      const inResync = await requestsPerNamespace(resync);
      report(`300 namespaces ${title}: each, in a minute between resyncs`, between, "requests");
      report(`300 namespaces ${title}: each, in a resync`, inResync, "requests");
      return between + inResync / RESYNC_MINUTES;
    };
    const whileWaiting = await cost("that wait");
    await timeUntil(
      () => arena.apply(inNamespace(task("missing"), "kuadrant-system")),
      () => held() === 0,
    );
    const added = whileWaiting - (await cost("whose pods run"));
    report("300 namespaces: what the wait adds for each", added, "requests a minute", { most: 1 });
  });
}
