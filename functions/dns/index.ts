import type { ListenerPolicyKind } from "../../shared/listener-policies/kind.ts";
import { dnsRules } from "./rules.ts";
import { dnsResources } from "./watches.ts";

/** Gives each listener that has a hostname and a route a DNSRecord, which dns-operator publishes. */
export const dns: ListenerPolicyKind = { ...dnsResources, ...dnsRules };
