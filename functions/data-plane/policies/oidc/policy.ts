// Expands an OIDCPolicy into an AuthPolicy for its target, and a route with an AuthPolicy for its callback.
// They have kuadrant-operator's names.

import * as z from "zod";
import { GATEWAY_API_GROUP, type Kind, kinds } from "../../../../shared/api/kinds.ts";
import { authPolicySpec } from "../../../../shared/api/kuadrant/auth-policy.ts";
import { type OidcPolicySpec, oidcPolicySpec } from "../../../../shared/api/kuadrant/oidc-policy.ts";
import { storedForm } from "../../../../shared/api/kuadrant/stored-form.ts";
import { withSuffix } from "../../../../shared/api/names.ts";
import { controllerOf, formatRef, type KubeObject, refTo, withController } from "../../../../shared/api/object.ts";
import { INVALID, parseObject } from "../../../../shared/api/parse.ts";
import { fieldProblem, newProblem, type Problem } from "../../../../shared/api/problem.ts";
import { namedTarget, objectNode, targetNode } from "../../../../shared/gateway-api/attachment.ts";
import { type Graph, nodeId } from "../../../../shared/gateway-api/graph.ts";
import type { Policy } from "../../../../shared/gateway-api/merging.ts";
import { createOrUpdate, remove, type Write } from "../../../../shared/kube/writes.ts";
import { indexBy, present } from "../../../../shared/util/collections.ts";
import { fieldAt, type JsonRecord, sameJson } from "../../../../shared/util/json.ts";
import { isAuth } from "../../model/identity.ts";
import { readAuthPolicy } from "../auth/policy.ts";
import { closing } from "../unserved.ts";
import { callbackRouteSpec, type Placement, placementBeside, placementsOn } from "./callback-routes.ts";
import { callbackRules, loginOf, targetRules } from "./login.ts";

export interface OidcPolicy {
  object: KubeObject;
  /** Undefined if it cannot be read. */
  spec: OidcPolicySpec | undefined;
  /** While it has any, what it gave before stays as it is. */
  faults: Problem[];
  /** Its AuthPolicies as they are stored: that of its target, and those of its callbacks. */
  authPolicy: KubeObject | undefined;
  callbackPolicies: KubeObject[];
  /** Empty once the stored objects are its expansion. */
  writes: Write[];
  /** Closes its target for as long as no AuthPolicy of its own names that. */
  standIn: Policy | undefined;
}

const policySchema = z.object({ spec: oidcPolicySpec });

/** `neighbours` are the AuthPolicies and HTTPRoutes of its namespace. */
export function expandOidcPolicy(object: KubeObject, neighbours: KubeObject[], graph: Graph): OidcPolicy {
  const { namespace, name } = object.metadata;
  const stored = indexBy(neighbours, formatRef);
  const own = neighbours.filter((one) => belongsTo(object, one));
  const authPolicy = own.find((one) => isAuth(one) && one.metadata.name === name);
  const isProtected = authPolicy !== undefined && namedTarget(authPolicy) === namedTarget(object);
  const waiting = newProblem(object, "NotExpanded", `${formatRef(object)} has no AuthPolicy yet`, {
    severity: "warning",
  });
  const standIn = isProtected ? undefined : closing(object, waiting);
  const { value, problem } = parseObject(policySchema, object);
  const callbackPolicies = own.filter((one) => isAuth(one) && one !== authPolicy);
  const policy = {
    object,
    spec: value?.spec,
    authPolicy,
    callbackPolicies,
    standIn: standIn && { ...standIn, overrides: true, merges: true },
  };
  const faulty = (faults: Problem[]): OidcPolicy => ({ ...policy, faults, writes: [] });
  if (!value) return faulty([problem]);
  const badFields = fieldProblems(object, value.spec);
  if (badFields.length > 0) return faulty(badFields);

  const login = loginOf(object, value.spec);
  const child = (kind: Kind, childName: string, spec: unknown): KubeObject => {
    const ref = refTo(kind, namespace, childName);
    const before = stored.get(formatRef(ref));
    const isSame = isAuth(kind) && sameJson(storedForm(authPolicySpec, before?.spec), storedForm(authPolicySpec, spec));
    return { ...withController(object, before ?? { ...ref }), spec: isSame ? before?.spec : spec };
  };
  const authPolicyOn = (childName: string, targetRef: unknown, rules: JsonRecord): KubeObject =>
    child(kinds.AuthPolicy, childName, authPolicySpec.parse({ targetRef, overrides: { strategy: "merge", rules } }));
  const placements = placementsOf(object, value.spec, graph);
  const callbacks = (placements ?? []).flatMap((placement, index) => {
    const routeName = withSuffix(name, index === 0 ? "-callback" : `-callback-${index + 1}`);
    const targetRef = { group: GATEWAY_API_GROUP, kind: kinds.HTTPRoute.kind, name: routeName };
    return [
      child(kinds.HTTPRoute, routeName, callbackRouteSpec(placement, login)),
      authPolicyOn(routeName, targetRef, callbackRules(login)),
    ];
  });
  const desired = [authPolicyOn(name, value.spec.targetRef, targetRules(login)), ...callbacks];
  const faults = desired.flatMap((one): Problem | [] => {
    const before = stored.get(formatRef(one));
    if (before && !own.includes(before))
      return newProblem(object, "NotOwned", `${formatRef(one)} belongs to someone else`);
    const refusal = isAuth(one) && readAuthPolicy(one).value?.problem;
    return refusal ? { ...refusal, object, field: ["spec"] } : [];
  });
  if (faults.length > 0) return faulty(faults);

  const wanted = new Set(desired.map(formatRef));
  // While the target is missing its callbacks stay, since it may only have been renamed.
  const unwanted = placements ? own.filter((one) => !wanted.has(formatRef(one))) : [];
  const changed = desired.filter((one) => !sameJson(stored.get(formatRef(one)), one));
  const writes = [...changed.map((one) => createOrUpdate(stored.get(formatRef(one)), one)), ...unwanted.map(remove)];
  return { ...policy, faults, writes };
}

/** By name, since a restore leaves the owner's uid stale. */
function belongsTo(policy: KubeObject, child: KubeObject): boolean {
  const owner = controllerOf(child);
  return owner?.kind === policy.kind && owner.name === policy.metadata.name;
}

/** Undefined if the target does not exist. */
function placementsOf(policy: KubeObject, { targetRef }: OidcPolicySpec, graph: Graph): Placement[] | undefined {
  const target = targetNode(policy, targetRef);
  if (!graph.nodes.has(target)) return undefined;
  const isTarget = ({ object }: { object: KubeObject }): boolean => nodeId(object) === objectNode(target);
  const gateway = graph.gateways.find(isTarget);
  return gateway ? placementsOn(gateway, targetRef, graph.routes) : graph.routes.filter(isTarget).map(placementBeside);
}

const URL_FIELDS = ["issuerURL", "jwksURL", "authorizationEndpoint", "tokenEndpoint", "redirectURI"] as const;

/** Authorino reads braces in a URL as a template. */
const httpUrl = z.url({ protocol: /^https?$/ }).regex(/^https?:\/\/[^\s{}#]+$/);

/** What kuadrant-operator's CRD lets through, though no login could work with it. */
function fieldProblems(policy: KubeObject, { provider, auth }: OidcPolicySpec): Problem[] {
  const at = (field: string[], text: string): Problem => fieldProblem(policy, ["spec", ...field], INVALID, text);
  const badUrls = URL_FIELDS.filter((field) => provider[field] && !httpUrl.safeParse(provider[field]).success);
  const badNames = ["cookie", "customHeader", "queryString"].filter((source) => {
    const name = fieldAt(auth?.tokenSource, [source, "name"]);
    return typeof name === "string" && !/^[\w.-]+$/.test(name);
  });
  return present([
    !provider.issuerURL && !provider.jwksURL && at(["provider"], "needs issuerURL or jwksURL"),
    !provider.clientID && at(["provider", "clientID"], "must not be empty"),
    ...badUrls.map((field) => at(["provider", field], "must be an http or https URL, without spaces, braces or a #")),
    ...badNames.map((source) => at(["auth", "tokenSource", source, "name"], "may hold only letters, digits and . _ -")),
  ]);
}
