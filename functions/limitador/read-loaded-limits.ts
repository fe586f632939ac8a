import type { LimitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { portsOf } from "./server.ts";
import { type Answer, areLoaded, expectedByNamespace, loadedLimits } from "./verification.ts";

/** Queries each pod for its loaded limits, and stops at its first mismatch or error. */
export function askPods(reader: Reader, pods: KubeObject[], spec: LimitadorSpec): Promise<Answer[]> {
  const expected = expectedByNamespace(spec.limits ?? []);
  const ask = async (pod: KubeObject): Promise<Answer> => {
    const { name } = pod.metadata;
    try {
      for (const [namespace, wanted] of expected) {
        const reply = await reader.askPod(pod, portsOf(spec).http, `/limits/${encodeURIComponent(namespace)}`);
        const loaded = loadedLimits.safeParse(reply).data;
        if (!loaded) return { pod: name, error: "its answer is no list of limits" };
        if (!areLoaded(wanted, loaded)) return { pod: name, lacks: namespace };
      }
      return { pod: name };
    } catch (error) {
      // The proxy's error names a source port that differs each time. It is removed, to keep the status stable.
      return { pod: name, error: messageOf(error).replace(/\d+\.\d+\.\d+\.\d+:\d+->/, "") };
    }
  };
  return Promise.all(pods.map(ask));
}
