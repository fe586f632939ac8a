// Real Helm on the sandbox. No container runs there, so this runs the chart's Jobs, each as its own ServiceAccount.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect } from "vitest";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { formatRef } from "../../shared/api/object.ts";
import { helmCall } from "./rigs.ts";

/** `program` stands for the image. */
export async function runJob(cluster, { serviceAccountName, containers }, program = SLUICE_COMMAND) {
  const env = { KUBECONFIG: await cluster.kubeconfigOf(serviceAccountName) };
  // Roles take a moment to apply, and a kubelet would restart the container too.
  const run = () => promisify(execFile)(process.execPath, [program, ...containers[0].args], { env }).catch(String);
  await expect.poll(run).toMatchObject({ stderr: "" });
}

/** `release(cluster, "install", ["sluice", "infra/chart"])`. It resolves once Helm has returned and the Jobs have ended. */
export async function release(cluster, command, args, values = {}) {
  const takesValues = ["install", "upgrade"].includes(command);
  const settings = takesValues ? { replicas: 0, ...values } : {};
  const waits = command === "uninstall" ? [] : ["--wait", "--wait-for-jobs"];
  const running = promisify(execFile)(
    ...helmCall(command, [...args, ...waits], settings, cluster.sandbox.plane.kubeconfig),
  );
  const hasEnded = running.then(Boolean, Boolean);
  while (!(await Promise.race([hasEnded, sleep(200)]))) {
    for (const pod of await cluster.list("Pod", "kuadrant-system")) {
      if (pod.spec.containers[0].args?.[0] !== "bootstrap" || pod.status.phase !== "Running") continue;
      await runJob(cluster, pod.spec);
      await cluster.patch(formatRef(pod), { status: { phase: "Succeeded" } }, { subresource: "/status" });
    }
  }
  await running;
}

/** What Argo CD, or `kubectl apply`, does with the output of `helm template`. */
export async function sync(cluster, rendered, program = SLUICE_COMMAND) {
  for (const item of rendered.filter(({ kind }) => kind !== "Job")) await cluster.sandbox.apply(item, "argocd");
  for (const { spec } of rendered.filter(({ kind }) => kind === "Job"))
    await runJob(cluster, spec.template.spec, program);
}

/** The token and the certificate. It also checks each webhook's CA. */
export async function secretsOf(cluster, name, tlsSuffix) {
  const token = await cluster.get(`Secret kuadrant-system/${name}`);
  const tls = await cluster.get(`Secret kuadrant-system/${name}-${tlsSuffix}`);
  const { webhooks } = await cluster.get(`MutatingWebhookConfiguration ${name}`);
  const bundles = webhooks.map(({ clientConfig }) => clientConfig.caBundle);
  expect([atob(token.data.token).length, bundles]).toEqual([40, Array(3).fill(tls.data["ca.crt"])]);
  return { ...token.data, ...tls.data };
}

export const SECRET_PATH = expect.stringMatching(/^\/mutate-v1-pod\/[0-9a-f]{40}$/);

export async function webhookPaths(cluster, name) {
  const { webhooks } = await cluster.get(`MutatingWebhookConfiguration ${name}`);
  return [...new Set(webhooks.map(({ clientConfig }) => clientConfig.service.path))];
}
