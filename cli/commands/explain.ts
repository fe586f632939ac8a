import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject, type Ref, refTo } from "../../shared/api/object.ts";
import type { HttpRequest } from "../../shared/gateway-api/matches.ts";
import { decideNamespace } from "../../shared/listener-policies/inspect.ts";
import { present } from "../../shared/util/collections.ts";
import { explainPolicy } from "../output/explain-policy.ts";
import { explainRequest } from "../output/explain-request.ts";
import { explainWorkload, podsOf } from "../output/explain-workload.ts";
import { describeListeners } from "../output/listeners.ts";
import { print, printAssumptions, printFindings } from "../output/terminal.ts";
import { describeStatus, indented, section } from "../output/wording.ts";
import { LISTENER_POLICY_KINDS } from "../preview/listener-kinds.ts";
import { fromCluster, fromFiles, type Source, type SourceFlags } from "../preview/source.ts";
import { listKinds, type NamedKinds, parseObjectName, WORKLOAD_KINDS } from "./object-names.ts";

const EXPLAINED: NamedKinds = [
  [kinds.RateLimitPolicy, "policy", "rlp"],
  [kinds.TokenRateLimitPolicy, "trlp"],
  [kinds.AuthPolicy],
  [kinds.PlanPolicy],
  [kinds.TelemetryPolicy],
  ...LISTENER_POLICY_KINDS.map(({ policyKind }): [Kind] => [policyKind]),
  ...WORKLOAD_KINDS,
];

type Flags = SourceFlags & { header?: string[] };

/** On a cluster nothing is reconciled first, so the statuses are the stored ones, whichever operator wrote them. */
export async function explain(words: string[], flags: Flags): Promise<void> {
  const subject = words.join(" ").trim();
  const question = subject.includes("://") ? requestOf(subject, flags.header) : objectOf(subject);
  const source = flags.filename ? await fromFiles(flags) : fromCluster(flags);
  printAssumptions(source.preview.findings);
  printFindings(source.preview.findings);
  const lines =
    "host" in question
      ? explainRequest(await source.preview.decisions(), question)
      : await explainObject(source, question, flags);
  print(process.stdout, lines);
}

function requestOf(subject: string, headerFlags: string[] = []): HttpRequest {
  const [, method = "GET", url = ""] = /^(?:([A-Za-z]+)\s+)?(https?:\/\/\S+)$/.exec(subject) ?? [];
  if (!URL.canParse(url))
    throw new Error(`${JSON.stringify(subject)} is not a request such as GET https://api.example.com/toys`);
  const headers = new Map<string, string>();
  for (const header of headerFlags) {
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):(.*)$/.exec(header) ?? [];
    if (!name) throw new Error(`${JSON.stringify(header)} is not a header such as "x-user: alice"`);
    headers.set(name.toLowerCase(), present([headers.get(name.toLowerCase()), value.trim()]).join(","));
  }
  const { protocol, hostname, host, port, pathname, search } = new URL(url);
  const isSecure = protocol === "https:";
  return {
    method: method.toUpperCase(),
    port: Number(port || (isSecure ? 443 : 80)),
    serverName: isSecure ? hostname : undefined,
    host: (headers.get("host") ?? host).toLowerCase(),
    path: pathname,
    query: search ? search.slice(1) : undefined,
    headers: new Map([...headers].filter(([name]) => name !== "host")),
  };
}

function objectOf(subject: string): Ref {
  const ref = parseObjectName(subject, EXPLAINED);
  if (ref) return ref;
  throw new Error(
    `cannot explain ${JSON.stringify(subject)}: give a URL, or KIND/NAME for one of ${listKinds(EXPLAINED)}`,
  );
}

async function explainObject({ preview, namespace }: Source, named: Ref, flags: Flags): Promise<string[]> {
  const { name, namespace: given = flags.namespace } = named.metadata;
  const ref = refTo(named, given ?? namespace, name);
  const isNamesake = (object: KubeObject): boolean => object.kind === ref.kind && object.metadata.name === name;
  const [inFiles, ...more] = given ? [] : preview.objects.filter(isNamesake);
  const object = await preview.client.get(inFiles && more.length === 0 ? inFiles : ref);
  if (!object) throw new Error(`${formatRef(ref)} was not found`);
  const listenerKind = LISTENER_POLICY_KINDS.find(({ policyKind }) => policyKind.kind === object.kind);
  if (listenerKind) {
    const decisions = await decideNamespace(
      listenerKind,
      preview.client,
      preview.settings,
      object.metadata.namespace ?? "",
    );
    return [`${formatRef(object)}: ${describeStatus(object)}`, ...indented(describeListeners(object, decisions))];
  }
  if (object.kind.endsWith("Policy")) return explainPolicy(await preview.decisions(), object);
  const age = flags.filename ? undefined : (time: string): string => ageOf(preview.now.getTime() - Date.parse(time));
  return section(formatRef(object), await explainWorkload(preview, await podsOf(preview.client, object), age));
}

function ageOf(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds}s ago`;
  return seconds < 7200 ? `${Math.round(seconds / 60)}m ago` : `${Math.round(seconds / 3600)}h ago`;
}
