// What the webhook says about a workload's pods, as problems of the workload.
import { Refusal } from "../../functions/admission/inspect.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { newProblem, type Problem } from "../../shared/api/problem.ts";
import type { MemoryClient } from "../../shared/kube/memory-client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { admitBarePod, isBarePod, startPod } from "./pods.ts";

interface Admission {
  /** The pod that was stored for the workload. */
  pod?: KubeObject;
  /** Why the webhook refuses the pod. */
  refusal?: string;
  problems: Problem[];
}

/** `workload` may be a bare pod too. */
export async function admitWorkload(
  client: MemoryClient,
  workload: KubeObject,
  settings: Settings,
  now: Date,
): Promise<Admission> {
  try {
    const start = isBarePod(workload) ? admitBarePod : startPod;
    const { pod, warnings } = await start(client, workload, settings, now);
    const problems = warnings.map((text) => newProblem(workload, "AdmissionWarning", text, { severity: "warning" }));
    return { pod, problems };
  } catch (error) {
    const refusal = error instanceof Refusal ? error : undefined;
    // What the files lack may well be in the cluster.
    const severity = refusal?.code === 404 ? "warning" : "error";
    const message = `${isBarePod(workload) ? "it is" : "its pods are"} refused: ${messageOf(error)}`;
    return { refusal: refusal?.message, problems: [newProblem(workload, "PodsRefused", message, { severity })] };
  }
}
