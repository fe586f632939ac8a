// Where an authentication rule looks for a request's credential.

import { credentials } from "../../../shared/api/kuadrant/auth-rules.ts";
import { firstValue, type HttpRequest } from "../../../shared/gateway-api/matches.ts";
import { fieldAt } from "../../../shared/util/json.ts";
import { methodsOf } from "../model/auth.ts";
import type { AuthRule } from "../model/config.ts";

/** `prefix` and a space come before the credential. */
export type Place = { in: "header" | "query" | "cookie"; name: string; prefix?: string };

/** These read no credential that a client sends as text. */
const WITHOUT_PLACE = ["anonymous", "plain", "x509"];

export function placeOf(rule: AuthRule): Place | undefined {
  if (methodsOf(rule)?.some((method) => WITHOUT_PLACE.includes(method))) return undefined;
  const { authorizationHeader, customHeader, queryString, cookie } =
    credentials.safeParse(fieldAt(rule.value, ["credentials"])).data ?? {};
  const usual: Place = { in: "header", name: "Authorization", prefix: authorizationHeader?.prefix || "Bearer" };
  if (authorizationHeader) return usual;
  if (customHeader) return { in: "header", name: customHeader.name };
  if (queryString) return { in: "query", name: queryString.name };
  return cookie ? { in: "cookie", name: cookie.name } : usual;
}

export function hasCredential({ headers, query }: HttpRequest, { in: place, name, prefix }: Place): boolean {
  if (place === "query") return firstValue(query, name) !== undefined;
  if (place === "cookie")
    return (headers.get("cookie") ?? "").split(";").some((one) => one.trim().startsWith(`${name}=`));
  return headers.get(name.toLowerCase())?.startsWith(prefix ? `${prefix} ` : "") ?? false;
}

/** The parts of a request that has nothing but this credential. */
export function carrying(
  credential: string,
  { in: place, name, prefix }: Place,
): Pick<HttpRequest, "headers" | "query"> {
  if (place === "query") return { headers: new Map(), query: `${name}=${credential}` };
  if (place === "cookie") return { headers: new Map([["cookie", `${name}=${credential}`]]) };
  return { headers: new Map([[name.toLowerCase(), prefix ? `${prefix} ${credential}` : credential]]) };
}
