import * as z from "zod";
import { sameJson } from "../../shared/util/json.ts";
import type { Admitted, Pod, Refusal } from "./pod.ts";

const REVIEW = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" } as const;

export const reviewSchema = z.object({
  apiVersion: z.literal(REVIEW.apiVersion),
  kind: z.literal(REVIEW.kind),
  request: z.object({
    uid: z.string().min(1),
    kind: z.object({ kind: z.string() }),
    operation: z.enum(["CREATE", "UPDATE", "DELETE", "CONNECT"]),
    namespace: z.string().optional(),
    object: z.unknown().optional(),
  }),
});

interface Answer {
  allowed: boolean;
  status?: { code: number; message: string };
  warnings?: string[];
  patchType?: "JSONPatch";
  patch?: string;
}

export function answering(uid: string, answer: Answer): typeof REVIEW & { response: Answer & { uid: string } } {
  return { ...REVIEW, response: { uid, ...answer } };
}

export function refusing({ code, message }: Refusal): Answer {
  return { allowed: false, status: { code, message } };
}

export function allowing(before: Pod, { pod, warnings }: Admitted): Answer {
  const fields: [path: string, before: unknown, after: unknown][] = [
    ["/metadata/annotations", before.metadata.annotations, pod.metadata.annotations],
    ["/spec/schedulingGates", before.spec.schedulingGates, pod.spec.schedulingGates],
  ];
  for (const [index, { env }] of pod.spec.containers.entries()) {
    fields.push([`/spec/containers/${index}/env`, before.spec.containers[index]?.env, env]);
  }
  const patch = fields.flatMap(([path, old, value]) => (sameJson(old, value) ? [] : { op: "add", path, value }));
  const answer = { allowed: true, warnings: warnings.length > 0 ? warnings : undefined };
  if (patch.length === 0) return answer;
  return { ...answer, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") };
}
