// Twenty minutes of objects that come and go under ever new names. Whatever is kept for a name shows as growth.
import { setTimeout as sleep } from "node:timers/promises";
import { isGated, keys, optedIn, task, workload } from "../support/gates/keptn.ts";
import { object, rawLimit, route } from "../support/objects.ts";
import { inArena, timeUntil } from "./arena.ts";
import { addRoute, buildGraph, countedPolicy } from "./graph.ts";
import { median, report } from "./report.ts";

const MINUTES = 20;

export function soak(setup) {
  return inArena({ programs: setup.programs }, async (arena) => {
    const graph = await buildGraph(arena, 100);
    await arena.start([], { admitsPods: true });
    await arena.apply(optedIn(), task("check"));
    await timeUntil(() => {}, graph.allEnforced);
    const pods = await arena.mirror("Pod", "shop");

    const samples = Array.from({ length: MINUTES }, () => []);
    const began = Date.now();
    const minute = () => Math.floor((Date.now() - began) / 60_000);
    let rounds = 0;
    for (; minute() < MINUTES; rounds++) {
      const name = `n${rounds}`;
      const made = [
        object(`Limitador shop/${name}`, { spec: { limits: [rawLimit(rounds)] } }),
        workload(name, keys({ workload: name, version: "1", pre: "check" })),
      ];
      await addRoute(arena, name);
      await timeUntil(
        () => Promise.all([arena.apply(...made), graph.timeEdit()]),
        () => [...pods.values()].some((pod) => pod.metadata.labels?.app === name && !isGated(pod)),
      );
      for (const item of [...made, route(name), countedPolicy(name, 5)]) await arena.delete(item);
      await sleep(500);
      samples[minute()]?.push(arena.memoryMiB());
    }

    const resident = (from, to) => median(samples.slice(from, to).flat());
    const reconciles = arena.sluice.logLines().filter((line) => line.includes('"msg":"pass"')).length;
    console.log(
      `     MiB in each minute: ${samples.map((_, index) => Math.round(resident(index, index + 1))).join(" ")}`,
    );
    report(
      `soak of ${rounds} rounds and ${reconciles} reconciles: minutes 16 to 20 against 6 to 10`,
      resident(15, 20) / resident(5, 10),
      "times",
      { most: 1.1 },
    );
  });
}
