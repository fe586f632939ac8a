// Reads the configurations that have an action set for each rule: Kuadrant's, and those of Sluice up to 0.2.
import type { ASTNode } from "@marcbachmann/cel-js";
import * as z from "zod";
import { type Kind, kinds } from "../../../../shared/api/kinds.ts";
import { refTo } from "../../../../shared/api/object.ts";
import { readableItems } from "../../../../shared/api/parse.ts";
import { treeOf } from "../../../../shared/cel/syntax.ts";
import { childrenOf, dottedName, stringLiteral } from "../../../../shared/cel/tree.ts";
import { indexBy, unique } from "../../../../shared/util/collections.ts";
import { fieldAt, listAt, recordAt } from "../../../../shared/util/json.ts";
import { fieldsIn } from "../../expressions/fields.ts";
import type { Auth, Limit, Predicate, RuleConfig, Sources } from "../../model/config.ts";
import { asSources, locatorOf, parseIdentifier, policyAt, routesNamed, shortName } from "../../model/identity.ts";
import { isAuthScope, MERGED_KINDS } from "../../resources.ts";
import { fromTyped } from "./kuadrant-typed.ts";
import { listenerTest, opaque, pathPredicate } from "./predicates.ts";
import type { DecodedWasm } from "./types.ts";

const texts = z.array(z.string()).optional();
const datum = z.object({ expression: z.object({ key: z.string(), value: z.string() }) });

/** One call that the module makes to a service. `sources` names the policies that it came from. */
const actionSchema = z.object({
  service: z.string(),
  scope: z.string(),
  predicates: texts,
  conditionalData: z.array(z.object({ predicates: texts, data: z.array(datum) })).optional(),
  sources: texts,
});

const actionSetSchema = z.object({
  name: z.string(),
  routeRuleConditions: z.object({ hostnames: texts, predicates: texts }).optional(),
  actions: readableItems(actionSchema),
});

type Action = z.infer<typeof actionSchema>;
type ActionSet = z.infer<typeof actionSetSchema>;

const SERVICE = {
  auth: "auth-service",
  limit: "ratelimit-service",
  check: "ratelimit-check-service",
  report: "ratelimit-report-service",
  shadow: "shadow-ratelimit-report-service",
};

/** The descriptor key that says how much a call counts for, where that is not 1. */
const HITS_KEY = "ratelimit.hits_addend";
const LABEL_PREFIX = "metrics.labels.";

const storedSets = readableItems(actionSetSchema);
const storedRequestData = z.record(z.string(), z.string()).catch({});

export function decodeLegacy(config: unknown): DecodedWasm {
  const actionsIn = (set: unknown): unknown[] => listAt(set, ["actions"]);
  const written = listAt(config, ["actionSets"]);
  const isTyped = written.some((set) => actionsIn(set).some((action) => fieldAt(action, ["type"])));
  const sets = isTyped
    ? written.map((set) => ({ ...recordAt(set, []), actions: actionsIn(set).map(fromTyped) }))
    : written;
  const actions = sets.flatMap(actionsIn);
  const requestData = Object.entries(storedRequestData.parse(fieldAt(config, ["requestData"])));
  const labels = requestData.filter(([key]) => key.startsWith(LABEL_PREFIX));
  const foreignContent =
    actions.map(describeIfForeign).find(Boolean) ??
    (labels.length < requestData.length ? "an extension's requestData" : undefined) ??
    // Where actions are typed, `descriptorService` is always set.
    (!isTyped && fieldAt(config, ["descriptorService"]) ? "an extension's descriptorService" : undefined);
  return {
    config: {
      rules: storedSets.parse(sets).map(ruleIn),
      fallbacks: [],
      labels: Object.fromEntries(labels.map(([key, expression]) => [key.slice(LABEL_PREFIX.length), expression])),
    },
    scopes: unique(actions.flatMap((action) => fieldAt(action, ["scope"])?.toString() ?? [])),
    foreignContent,
    format: isTyped ? "kuadrant" : "legacy",
  };
}

const OWN_SOURCES = MERGED_KINDS.map((kind) => locatorOf(refTo(kind, undefined, "")));

export function describeIfForeign(action: unknown): string | undefined {
  const [type, service, scope = ""] = ["type", "service", "scope"].map((field) => fieldAt(action, [field])?.toString());
  const sources = listAt(action, ["sources"]).map(String);
  const source = sources.find((locator) => !OWN_SOURCES.some((prefix) => locator.startsWith(prefix)));
  if (source) return `an action from ${source}`;
  if (type && sources.length === 0) return `an action of the type ${type} that names no policy`;
  const isHandWritten = service === SERVICE.auth && sources.length === 0 && !isAuthScope(scope);
  const isOwn = Object.values(SERVICE).includes(service ?? "") && !isHandWritten;
  return !isOwn && (service || !type) ? `an action for ${service}` : undefined;
}

function ruleIn({ name, routeRuleConditions, actions }: ActionSet): RuleConfig {
  const { hostnames = [], predicates = [] } = routeRuleConditions ?? {};
  const authAction = actions.find(({ service }) => service === SERVICE.auth);
  // A token limit has two actions.
  const limits = [
    ...indexBy(actions.flatMap(limitsIn), ({ identifier, isShadow }) => `${isShadow} ${identifier}`).values(),
  ];
  const routes = limits[0] ? routesNamed(limits[0].namespace) : [];
  const protection = { auth: authAction && authIn(authAction), limits };
  return { name: shortName(name), hostnames, match: predicates.map(predicateIn), protection, routes };
}

function sourcesIn({ sources = [] }: Action, kind: Kind): Sources {
  return asSources(sources.map(policyAt), kind);
}

function authIn(action: Action): Auth {
  const { scope, predicates = [] } = action;
  const sources = sourcesIn(action, kinds.AuthPolicy);
  return { name: scope, sources, when: predicates.length > 0 ? { predicates, source: sources[0] } : undefined };
}

function limitsIn(action: Action): Limit[] {
  const { service, scope: namespace, predicates: shared = [], conditionalData = [] } = action;
  if (service === SERVICE.auth || !Object.values(SERVICE).includes(service)) return [];
  return conditionalData.map(({ data, predicates = [] }) => {
    const entries = data.map(({ expression }) => expression);
    const countsHits = service !== SERVICE.limit && entries.at(-1)?.key === HITS_KEY;
    const [{ key: identifier = "" } = {}, ...counters] = countsHits ? entries.slice(0, -1) : entries;
    const isShadow = service === SERVICE.shadow;
    const countsTokens = isShadow ? countsHits : service !== SERVICE.limit;
    return {
      sources: sourcesIn(action, countsTokens ? kinds.TokenRateLimitPolicy : kinds.RateLimitPolicy),
      name: parseIdentifier(identifier)?.name ?? identifier,
      namespace,
      identifier,
      unit: countsTokens ? "tokens" : "requests",
      isShadow,
      predicates: [...shared, ...predicates],
      presence: [],
      counters: counters.map(({ key, value }) => (value.trim() === key ? value : key)),
      rates: [],
    };
  });
}

function predicateIn(cel: string): Predicate {
  const tree = treeOf(cel);
  if (!tree) return opaque(cel);
  // A prefix is written as `path == a || path.startsWith(b)`.
  const path = pathComparedBy(tree.op === "||" ? tree.args[0] : tree);
  if (path !== undefined) {
    const own = ["Exact", "PathPrefix"]
      .map((type) => pathPredicate({ type, value: path }))
      .find((one) => one.cel === cel);
    return own ?? (tree.op === "rcall" ? { type: "StringPrefix", path, cel } : opaque(cel));
  }
  if (isCallOn(tree, "request.headers", "exists")) return { type: "HeaderScan", cel };
  const fields = fieldsIn(tree);
  const isOfListener = ([root, field]: string[]): boolean => root !== "request" || field === "host";
  return fields.length > 0 && fields.every(isOfListener) ? listenerTest(cel) : opaque(cel);
}

/** The text in `request.url_path == 'text'` or in `request.url_path.startsWith('text')`. */
function pathComparedBy(node: ASTNode): string | undefined {
  const isEquality = node.op === "==" && dottedName(node.args[0]) === "request.url_path";
  return isEquality || isCallOn(node, "request.url_path", "startsWith")
    ? stringLiteral(childrenOf(node)[1])
    : undefined;
}

function isCallOn(node: ASTNode, receiver: string, method: string): boolean {
  return node.op === "rcall" && node.args[0] === method && dottedName(node.args[1]) === receiver;
}
