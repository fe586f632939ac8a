// The calls that a gateway makes for one rule's requests, and their order.
import { present, unique } from "../../../../shared/util/collections.ts";
import { forModule, type ModuleExpression } from "../../expressions/for-module.ts";
import { type Auth, isClosed, type Limit, type Protection, trimmed } from "../../model/config.ts";
import { SERVICE } from "./config.ts";

/** Limits go before auth where they can, so that they protect Authorino too. All of these hold the request but the last. */
export const LIMIT_CALLS = ["beforeAuth", "requests", "tokens", "shadowTokens", "shadowRequests"] as const;

export type LimitCall = (typeof LIMIT_CALLS)[number];

export interface CompiledLimit {
  limit: Limit;
  /** CEL that tells whether it counts the request. */
  condition: string;
  counters: { key: string; cel: string }[];
  mayFail: boolean;
}

export interface Calls {
  isClosed: boolean;
  auth: { name: string; condition: string; service: string } | undefined;
  limits: Record<LimitCall, CompiledLimit[]>;
  /** The JSON pointers into the request's body that it reads, and those without which a request is refused. */
  pointers: string[];
  requiredPointers: string[];
  isContagious: boolean;
}

/** The function that it returns translates each expression once. */
export function callCompiler(): (protection: Protection) => Calls {
  const known = new Map<string, ModuleExpression>();
  const translate = (text: string): ModuleExpression => {
    const expression = known.get(text) ?? forModule(text);
    known.set(text, expression);
    return expression;
  };
  const allOf = (texts: string[]): string => texts.map((text) => `(${translate(text).cel})`).join("&&") || "true";
  const expressionsOf = (limits: Limit[]): ModuleExpression[] =>
    limits.flatMap(({ presence, predicates, counters }) => [...presence, ...predicates, ...counters].map(translate));
  const compile = (limit: Limit): CompiledLimit => ({
    limit,
    condition: allOf([...limit.presence, ...limit.predicates]),
    counters: limit.counters.map((text) => ({ key: text.trim(), cel: translate(text).cel })),
    mayFail: expressionsOf([limit]).some(({ mayFail }) => mayFail),
  });

  return (protection) => {
    const { auth, limits } = isClosed(protection) ? { auth: undefined, limits: [] } : protection;
    const among = (unit: Limit["unit"], isShadow: boolean): Limit[] =>
      limits.filter((limit) => limit.unit === unit && limit.isShadow === isShadow);
    const requests = among("requests", false);
    const followAuth = auth && expressionsOf(requests).some((one) => one.readsAuth);
    const when = auth?.when?.predicates ?? [];
    const all = [...when.map(translate), ...expressionsOf(limits)];
    const enforced = [...when.map(translate), ...expressionsOf(limits.filter(({ isShadow }) => !isShadow))];
    return {
      isClosed: isClosed(protection),
      auth: auth && {
        name: auth.name,
        condition: allOf(when),
        service: auth.callsProvider ? SERVICE.login : SERVICE.auth,
      },
      limits: {
        beforeAuth: followAuth ? [] : requests.map(compile),
        requests: followAuth ? requests.map(compile) : [],
        tokens: among("tokens", false).map(compile),
        shadowTokens: among("tokens", true).map(compile),
        shadowRequests: among("requests", true).map(compile),
      },
      pointers: unique(all.flatMap(({ pointers }) => pointers)),
      requiredPointers: unique(enforced.flatMap(({ pointers }) => pointers)),
      isContagious: all.some(({ isContagious }) => isContagious),
    };
  };
}

/** Equal for two protections for which the gateway makes the same calls on behalf of the same policies. */
export function effectOf({ auth, limits }: Protection): string {
  const ofAuth = ({ name, when, sources }: Auth): unknown => [name, trimmed(when?.predicates ?? []), names(sources)];
  const ofLimit = ({ namespace, identifier, isShadow, presence, predicates, counters, usagePointers }: Limit): string =>
    JSON.stringify([
      namespace,
      identifier,
      isShadow,
      trimmed([...presence, ...predicates]),
      trimmed(counters),
      usagePointers,
    ]);
  return present([auth && JSON.stringify(ofAuth(auth)), ...limits.map(ofLimit).sort()]).join();
}

function names(sources: Auth["sources"]): string[] {
  return sources.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`).sort();
}
