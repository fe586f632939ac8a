import { readdirSync, readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { parseAllDocuments } from "yaml";
import { conditionOf, conditionsOf, isStatusCurrent, isTrue } from "../../shared/api/conditions.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject, objectSchema, refTo } from "../../shared/api/object.ts";
import { LIMITADOR_APP_LABEL } from "../../shared/kuadrant/names.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { fieldAt, withField } from "../../shared/util/json.ts";
import { until } from "../sandbox/processes.ts";
import { findPrograms } from "../sandbox/programs.ts";
import { type DemoCluster, memoryCluster, sandboxCluster } from "./cluster.ts";
import { showChecksAndFlags } from "./pods.ts";
import { showCommand, showConsole, showReview } from "./review.ts";

const EXAMPLES = new URL("../../examples/", import.meta.url);
const ON_SANDBOX = "Starting a throw-away Kubernetes control plane, with stand-ins for the kubelet and Istio...";
const IN_MEMORY = "Playing in memory instead: the same functions, but no API server, watcher or queue.";
const NAMESPACE = "kuadrant-system";
const EDITED_POLICY = "list-toys";
const EDITED_ROUTE = "shop/toys";
const EDITED_FIELD = ["spec", "limits", "per-user", "rates"];

function readExamples(): KubeObject[] {
  return readdirSync(EXAMPLES)
    .filter((file) => file.endsWith(".yaml"))
    .flatMap((file) => [...parseAllDocuments(readFileSync(new URL(file, EXAMPLES), "utf8"))])
    .map((document) => objectSchema.parse(document.toJS()));
}

async function allEnforced(reader: Reader): Promise<boolean> {
  const policies = (await reader.list(kinds.RateLimitPolicy)) ?? [];
  return policies.every((policy) => isStatusCurrent(policy) && isTrue(conditionsOf(policy), "Enforced"));
}

/** Whether every Limitador pod is annotated with the version of a limits file that contains `text`. */
async function podsAreTold(reader: Reader, text: string): Promise<boolean> {
  const file = await reader.get(refTo(kinds.ConfigMap, NAMESPACE, "limitador-limits-config-limitador"));
  const pods = (await reader.list(kinds.Pod, { namespace: NAMESPACE, labels: LIMITADOR_APP_LABEL })) ?? [];
  const versions = pods.map(({ metadata }) => metadata.annotations?.["limits-cm-resource-version"]);
  const told = versions.every((version) => version === file?.metadata.resourceVersion);
  return told && String(fieldAt(file, ["data", "limitador-config.yaml"])).includes(text);
}

async function showLimits(reader: Reader): Promise<void> {
  const limitador = await reader.get(refTo(kinds.Limitador, NAMESPACE, "limitador"));
  for (const { name, namespace, max_value, seconds } of limitadorSpec.parse(limitador?.spec).limits ?? []) {
    if (namespace === EDITED_ROUTE) console.log(`  limit ${name} on ${namespace}: ${max_value} in ${seconds} s`);
  }
}

async function showRateLimits({ reader, apply, takeChanges }: DemoCluster, examples: KubeObject[]): Promise<void> {
  console.log(`\nApplying the ${examples.length} objects of examples/`);
  await apply(examples);
  await until("the policies to be enforced", () => allEnforced(reader));
  const created = (await takeChanges()).flatMap((change) => /^created (\w+)/.exec(change)?.[1] ?? []);
  console.log(`  Sluice created ${created.length} objects: ${unique(created).sort().join(", ")}`);
  await showLimits(reader);

  const policy = examples.find(({ metadata }) => metadata.name === EDITED_POLICY);
  if (!policy) throw new Error(`examples/ has no policy named ${EDITED_POLICY}`);
  console.log(`\nRaising per-user to 20 in ${formatRef(policy)}`);
  const began = performance.now();
  const elapsed = (): string => `${Math.round(performance.now() - began)} ms`;
  await apply([withField(policy, EDITED_FIELD, [{ limit: 20, window: "10s" }])]);
  await until("the pods", () => podsAreTold(reader, "max_value: 20"), 10);
  const toPods = elapsed();
  await until("the policy to be enforced", () => allEnforced(reader), 10);
  const toEnforced = elapsed();

  const changes = await takeChanges();
  for (const change of changes) console.log(`  ${change}`);
  await showLimits(reader);
  const enforced = conditionOf((await reader.get(policy)) ?? policy, "Enforced");
  const told = `Limitador was told in ${toPods}`;
  console.log(`\n${changes.length} writes. ${told}. After ${toEnforced}: ${enforced?.message}.`);
}

const { ui: staysOpen } = parseArgs({ options: { ui: { type: "boolean" } } }).values;

// `process.exit` runs the exit handlers, which stop the control plane.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));

try {
  showReview();
  console.log();
  const { value: programs, problem } = await findPrograms(console.log);
  console.log(programs ? ON_SANDBOX : `${problem}\n${IN_MEMORY}`);
  const cluster = programs ? await sandboxCluster(programs) : memoryCluster();
  const examples = readExamples();
  await showRateLimits(cluster, examples);
  await showChecksAndFlags(cluster, examples);
  if (cluster.kubeconfig) {
    console.log("\nThe person on call asks what needs attention.");
    showCommand(["status"], { env: { KUBECONFIG: cluster.kubeconfig } });
  }
  if (staysOpen) await showConsole(cluster.kubeconfig);
  await cluster.close();
  if (programs)
    console.log("\nThe control plane is gone again. To look at it in the console, run: npm run demo -- --ui");
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
