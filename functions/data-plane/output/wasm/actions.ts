// The typed actions of one set. They load and mean the same in the module v0.14.1 and in later ones.
import { celString } from "../../../../shared/cel/syntax.ts";
import { groupBy, present, sortBy, unique } from "../../../../shared/util/collections.ts";
import { FROM_FILTER } from "../../expressions/attributes.ts";
import { bodyKeyOf } from "../../expressions/for-module.ts";
import { spansRoutes } from "../../model/identity.ts";
import { usagePairs, withTokenLimits } from "../filters/tokens.ts";
import { type Calls, type CompiledLimit, LIMIT_CALLS, type LimitCall } from "./calls.ts";
import { nameAt, type Part, ruleCondition, ruleValue } from "./choice.ts";
import { firstTryOf, SERVICE } from "./config.ts";
import type { Label } from "./labels.ts";
import { checkRequest, rateLimitRequest } from "./messages.ts";
import { callsIn, type RuleSet } from "./sets.ts";
import type { Action, Call } from "./types.ts";

/** The calls go first and without a gap, since in v0.14.1 a call is never made if any other action is right before it. */
export function actionsOf(set: RuleSet, labels: Label[]): Action[] {
  const [beforeAuth = [], ...afterAuth] = LIMIT_CALLS.map((call) => limitActions(set, call, labels));
  const all = [
    ...beforeAuth,
    ...[SERVICE.auth, SERVICE.login].map((service) => authAction(set, service, labels)),
    ...afterAuth.flat(),
    denial(
      ruleCondition(set, ({ isClosed }) => String(isClosed)),
      403,
      NO_RULE,
    ),
    denial(ruleCondition(set, lacksBody), 400, "The request's body must be JSON, with no repeated or escaped keys."),
  ];
  return present(all).filter(({ predicate }) => predicate !== "false");
}

export const NO_RULE = "No policy admits this request.";

export function denial(predicate: string, status: number, text: string): Action {
  const denyWith = `DenyResponse{status:${status}u,body:${celString(`${text}\n`)}}`;
  return { type: "deny", predicate, terminal: true, denyWith };
}

function lacksBody({ requiredPointers }: Calls): string | undefined {
  const read = `${FROM_FILTER}.body`;
  const tests = requiredPointers.map((pointer) => `!${read}.contains('${bodyKeyOf(pointer)}')`);
  return tests.length > 0 ? [`${read}==null`, ...tests].join("||") : undefined;
}

/** Newer modules would make all the calls at once unless told otherwise. */
function grpc(
  predicate: string,
  call: Pick<Call, "label" | "service" | "messageBuilder" | "onReply" | "isGuard">,
): Call {
  return { type: "grpc", execution: "sequential", predicate, terminal: false, var: "reply", ...call };
}

const UNSUPPORTED = [
  "response_headers_to_add",
  "headers_to_remove",
  "query_parameters_to_set",
  "query_parameters_to_remove",
];

const ON_AUTH_REPLY: Action[] = [
  {
    type: "deny",
    predicate: "has(reply.denied_response)",
    terminal: true,
    denyWith:
      "[reply.denied_response].map(d,DenyResponse{status:d.status.code==0?403u:uint(d.status.code),headers:d.headers,body:d.body})[0]",
  },
  {
    type: "fail",
    predicate: `!has(reply.ok_response)||[reply.ok_response].exists(o,size(${UNSUPPORTED.map((field) => `o.${field}`).join("+")})!=0)`,
    terminal: true,
    logMessage: "Authorino's answer cannot be followed",
  },
  {
    type: "store",
    predicate: "has(reply.dynamic_metadata)",
    terminal: false,
    path: "auth",
    value: "reply.dynamic_metadata",
    exportToHost: true,
  },
  { type: "headers", predicate: "true", terminal: false, target: "request", headers: "reply.ok_response.headers" },
];

function authAction(set: RuleSet, service: string, labels: Label[]): Action | undefined {
  const authOf = ({ auth }: Calls): Calls["auth"] => (auth?.service === service ? auth : undefined);
  if (!callsIn(set).some(authOf)) return undefined;
  const partOf = (calls: Calls): Part | undefined => {
    const auth = authOf(calls);
    return auth && { names: [auth.name], code: nameAt(0) };
  };
  return grpc(
    ruleCondition(set, (calls) => authOf(calls)?.condition),
    {
      label: "auth",
      service,
      messageBuilder: ruleValue(set, partOf, (name) => checkRequest(name, labels)),
      onReply: ON_AUTH_REPLY,
    },
  );
}

const ON_LIMIT_REPLY: Action[] = [
  {
    type: "deny",
    predicate: "reply.overall_code==2",
    terminal: true,
    denyWith: String.raw`DenyResponse{status:429u,headers:reply.response_headers_to_add,body:'Too Many Requests\n'}`,
  },
  {
    type: "headers",
    predicate: "size(reply.response_headers_to_add)!=0",
    terminal: false,
    target: "response",
    headers: "reply.response_headers_to_add",
  },
];

const SERVICE_OF: Record<LimitCall, string> = {
  beforeAuth: SERVICE.limit,
  requests: SERVICE.limit,
  tokens: SERVICE.check,
  shadowTokens: SERVICE.shadowCheck,
  shadowRequests: SERVICE.shadow,
};

/** Each retry is an action of every request in the set. So past this many, a rule's other limits that may fail share one. */
const MOST_ALONE = 6;

/** One call takes the limits of one namespace. A route's own go first, so that what they refuse uses up no shared budget. */
function limitActions(set: RuleSet, call: LimitCall, labels: Label[]): Action[] {
  const groupsOf = (limits: CompiledLimit[]): CompiledLimit[][] => {
    const ordered = sortBy(limits, ({ limit }) => String(spansRoutes(limit)));
    return [...groupBy(ordered, ({ limit }) => limit.namespace).values()];
  };
  const groups = new Map(callsIn(set).map((calls) => [calls, groupsOf(calls.limits[call])]));
  const length = Math.max(...Array.from(groups.values(), (all) => all.length));
  return Array.from({ length }, (_, index) =>
    namespaceActions(set, call, labels, (calls) => groups.get(calls)?.[index] ?? [], `${call}${index || ""}`),
  ).flat();
}

/** The limits of a rule that an action sends. */
type LimitPicker = (calls: Calls) => CompiledLimit[];

/**
 * CEL cannot catch an error, and one error fails a whole call. So where a limit or a label may fail, the joint call is only
 * a first try. If it gets no reply, each limit that may fail is sent alone, and the others together, all without labels.
 */
function namespaceActions(
  set: RuleSet,
  call: LimitCall,
  labels: Label[],
  limitsOf: LimitPicker,
  name: string,
): Action[] {
  const needsRetries = (limits: CompiledLimit[]): boolean =>
    !isShadowCall(call) &&
    (labels.some(({ mayFail }) => mayFail) || (limits.length > 1 && limits.some(({ mayFail }) => mayFail)));
  const retried: LimitPicker = (calls) => (needsRetries(limitsOf(calls)) ? limitsOf(calls) : []);
  const once = limitAction(set, call, labels, (calls) => (needsRetries(limitsOf(calls)) ? [] : limitsOf(calls)));
  const count = Math.max(...callsIn(set).map((calls) => retriesOf(retried(calls)).length));
  if (count === 0) return [once];

  // Unlike a variable of its own, a field of `source` is null until it is stored.
  const replied = `source.replied_${name}`;
  const marking: Action = { type: "store", predicate: "true", terminal: false, path: replied, value: "true" };
  const first = limitAction(set, call, labels, retried);
  const retries = Array.from({ length: count }, (_, index) =>
    limitAction(set, call, [], (calls) => retriesOf(retried(calls))[index] ?? []),
  );
  return [
    once,
    { ...first, service: firstTryOf(first.service), onReply: [...first.onReply, marking] },
    ...retries.map((retry) => ({ ...retry, predicate: `${replied}==null&&(${retry.predicate})` })),
  ];
}

function isShadowCall(call: LimitCall): boolean {
  return call === "shadowTokens" || call === "shadowRequests";
}

function retriesOf(limits: CompiledLimit[]): CompiledLimit[][] {
  const fallible = limits.filter(({ mayFail }) => mayFail);
  const alone = fallible.slice(0, MOST_ALONE).map((limit) => [limit]);
  return [limits.filter(({ mayFail }) => !mayFail), ...alone, fallible.slice(alone.length)].filter(
    ({ length }) => length > 0,
  );
}

/** One call for the limits that `pick` takes from each rule's. */
function limitAction(set: RuleSet, call: LimitCall, labels: Label[], pick: LimitPicker): Call {
  const partOf = (calls: Calls): Part | undefined => descriptorOf(pick(calls));
  const predicate = ruleCondition(set, (calls) => {
    const conditions = pick(calls).map(({ condition }) => condition);
    return conditions.includes("true") ? "true" : unique(conditions).join("||") || undefined;
  });
  // A request only asks whether a token limit is used up. The token filter counts its answer.
  const countsTokens = call === "tokens" || call === "shadowTokens";
  const onReply = isShadowCall(call) ? [] : [...ON_LIMIT_REPLY];
  if (countsTokens) {
    const reportOf = (calls: Calls): Part | undefined => {
      const part = partOf(calls);
      return part && { ...part, code: `[${part.code},${usagePairs(pick(calls)[0]?.limit.usagePointers)}]` };
    };
    const headers = ruleValue(set, reportOf, (lists) => withTokenLimits(nameAt(0), lists, labels));
    onReply.push({ type: "headers", predicate: "true", terminal: false, target: "request", headers });
  }
  const messageBuilder = ruleValue(set, partOf, (entries) =>
    rateLimitRequest(nameAt(0), countsTokens ? 0 : 1, entries, labels),
  );
  const isGuard = call === "shadowRequests" ? false : undefined;
  return grpc(predicate, { label: "ratelimit", service: SERVICE_OF[call], messageBuilder, onReply, isGuard });
}

/** Its names are the namespace and the identifiers. Its code gives the entries of those limits that count the request. */
function descriptorOf(limits: CompiledLimit[]): Part | undefined {
  const lists = limits.map(({ condition, counters }, index) => {
    const entries = [
      `[${nameAt(index + 1)},'1']`,
      ...counters.map(({ key, cel }) => `[${celString(key)},string(${cel})]`),
    ];
    return condition === "true" ? `[${entries.join()}]` : `(${condition}?[${entries.join()}]:[])`;
  });
  const names = limits.map(({ limit }) => limit.identifier);
  return limits[0] && { names: [limits[0].limit.namespace, ...names], code: lists.join("+") };
}
