import { type Decisions, whyLimitsMayBeUnloaded } from "../../functions/data-plane/inspect.ts";
import { decideFlags } from "../../functions/flags/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../shared/api/object.ts";
import { decideNamespace } from "../../shared/listener-policies/inspect.ts";
import { present } from "../../shared/util/collections.ts";
import { customerOf } from "../on-call/customer.ts";
import { whyNotRunning } from "../on-call/liveness.ts";
import { podsOf } from "../on-call/pods.ts";
import type { Answer } from "../output/explain/answer.ts";
import { explainCustomer } from "../output/explain/customer.ts";
import { explainPolicy } from "../output/explain/policy.ts";
import { explainRequest } from "../output/explain/request.ts";
import { explainTarget } from "../output/explain/target.ts";
import { explainWorkload } from "../output/explain/workload.ts";
import { explainFlags } from "../output/flags.ts";
import { explainListeners } from "../output/listeners.ts";
import { print, printAssumptions, printFindings, printJson } from "../output/terminal.ts";
import { section } from "../output/wording.ts";
import { allPolicies, LISTENER_POLICY_KINDS } from "../preview/policies.ts";
import { fromFilesOrCluster, type Source, type SourceFlags } from "../preview/source.ts";
import { type RequestFlags, requestOfFlags } from "../requests/request.ts";
import {
  isAmong,
  listKinds,
  NAMED_POLICIES,
  NAMED_WORKLOADS,
  type NamedKinds,
  parseObjectName,
} from "./object-names.ts";

const TARGET_KINDS: NamedKinds = [[kinds.Gateway, "gtw"], [kinds.HTTPRoute], [kinds.GRPCRoute]];
const FLAG_KINDS: NamedKinds = [[kinds.FeatureFlag, "ff"], [kinds.FeatureFlagSource, "ffs"], [kinds.Flagd]];
const EXPLAINED: NamedKinds = [...NAMED_POLICIES, ...TARGET_KINDS, ...NAMED_WORKLOADS, ...FLAG_KINDS, [kinds.Secret]];

type Flags = SourceFlags & RequestFlags & { output: "text" | "json" };

/** On a cluster nothing is reconciled first, so the answer is about what is stored, whichever operator wrote it. */
export async function explain(words: string[], flags: Flags): Promise<void> {
  const subject = words.join(" ").trim();
  const question = subject.includes("://") ? requestOfFlags(subject, flags) : objectOf(subject);
  const source = await fromFilesOrCluster(flags);
  const { preview } = source;
  printAssumptions(preview.findings);
  printFindings(preview.findings);
  // Someone with rights in one namespace may not be able to tell.
  const idle = preview.cluster && (await whyNotRunning(preview.cluster).catch(() => undefined));
  let decisions: Decisions | undefined;
  // A question about a workload or a listener needs no rights on what the decisions read.
  const decide = async (): Promise<Decisions> => (decisions ??= await preview.decisions());
  const { lines, json } =
    "host" in question
      ? explainRequest(await decide(), question, idle)
      : await explainObject(source, await find(source, question, flags), decide, idle);
  const isAboutLimits = "host" in question || /Route$|^Gateway$|RateLimitPolicy$/.test(question.kind);
  const warnings = present([idle, isAboutLimits && whyLimitsMayBeUnloaded(await decide())]);
  if (flags.output === "json") printJson({ ...json, warnings });
  else print(process.stdout, [...lines, ...warnings.map((warning) => `warning: ${warning}`)]);
}

function objectOf(subject: string): Ref {
  const ref = parseObjectName(subject, EXPLAINED);
  if (ref) return ref;
  throw new Error(
    `cannot explain ${JSON.stringify(subject)}: give a URL, or KIND/NAME for one of ${listKinds(EXPLAINED)}`,
  );
}

async function find({ preview, namespace }: Source, named: Ref, flags: Flags): Promise<KubeObject> {
  const { name, namespace: given = flags.namespace } = named.metadata;
  const ref = refTo(named, given ?? namespace, name);
  const isNamesake = (object: KubeObject): boolean => object.kind === ref.kind && object.metadata.name === name;
  const [inFiles, ...more] = given ? [] : preview.objects.filter(isNamesake);
  const object = await preview.client.get(inFiles && more.length === 0 ? inFiles : ref);
  if (!object) throw new Error(`${formatRef(ref)} was not found`);
  return object;
}

async function explainObject(
  { preview, connection }: Source,
  object: KubeObject,
  decide: () => Promise<Decisions>,
  idle?: string,
): Promise<Answer> {
  const { client, settings } = preview;
  if (object.kind === kinds.Secret.kind) return explainCustomer(await customerOf(object, await decide(), connection));
  const listenerKind = LISTENER_POLICY_KINDS.find(({ policyKind }) => policyKind.kind === object.kind);
  if (listenerKind) {
    return explainListeners(
      object,
      await decideNamespace(listenerKind, client, settings, object.metadata.namespace ?? ""),
    );
  }
  const flags = isAmong(object, FLAG_KINDS) ? await decideFlags(client, settings, object.metadata.namespace) : [];
  const ofFlags = flags.find((one) => formatRef(one.object) === formatRef(object));
  if (ofFlags) return explainFlags(ofFlags, settings);
  if (isAmong(object, NAMED_POLICIES)) return explainPolicy(await decide(), object, idle);
  if (isAmong(object, TARGET_KINDS)) return explainTarget(await decide(), object, await allPolicies(client), idle);
  const answer = await explainWorkload(preview, await podsOf(client, object), Boolean(preview.cluster));
  const refusal = await preview.refusalOf(object);
  const lines = present([
    refusal && `the webhook would refuse ${object.kind === kinds.Pod.kind ? "it" : "its pods"}: ${refusal}`,
    ...answer.lines,
  ]);
  return { lines: section(formatRef(object), lines), json: { subject: formatRef(object), refusal, ...answer.json } };
}
