// What it costs to refuse input that is far past a limit, while other routes are edited.
import { EXCESSES } from "../support/data-plane/excesses.ts";
import { conditionOf, route } from "../support/objects.ts";
import { inArena, timeUntil } from "./arena.ts";
import { addRoute, buildGraph } from "./graph.ts";
import { report } from "./report.ts";

export function refusals(setup) {
  // The stand-in CRDs let through what the Gateway API's own would stop.
  return inArena({ programs: setup.programs }, async (arena) => {
    const graph = await buildGraph(arena, 10);
    await arena.start();
    await timeUntil(() => {}, graph.allEnforced);
    const policies = await arena.mirror("RateLimitPolicy");
    const enforced = () => conditionOf(policies.get("a"), "Enforced") ?? "";
    const [refused, others] = [[], []];
    for (const [, message, ...edits] of EXCESSES) {
      await addRoute(arena, "a");
      await timeUntil(
        () => {},
        () => enforced().startsWith("True"),
      );
      // A route stays on its gateway, and a policy's new limits replace its old one.
      const specOf = ({ spec }) => ({
        ...spec,
        parentRefs: undefined,
        limits: spec.limits && { l: null, ...spec.limits },
      });
      const send = () => Promise.all(edits.map((item) => arena.patch(item, { spec: specOf(item) })));
      refused.push(...(await timeUntil(send, () => enforced().endsWith(message.replace("shop/gw", "shop/gw0")))));
      others.push((await graph.timeEdit())[1]);
      await Promise.all([arena.delete(route("a")), arena.delete(policies.get("a"))]);
      await timeUntil(
        () => {},
        () => !policies.has("a"),
      );
    }
    const ofRoutes = refused.filter((_, index) => EXCESSES[index][1].startsWith("the matches of"));
    report("past a limit: the slowest refusal of a route's matches", Math.max(...ofRoutes), "ms", { most: 2000 });
    report("past a limit: the slowest refusal", Math.max(...refused), "ms", { most: 10_000 });
    report("past a limit: the slowest edit of another route meanwhile", Math.max(...others), "ms", { most: 5000 });
    report("past a limit: peak memory", arena.memoryMiB("VmHWM"), "MiB", { most: 384 });
  });
}
