import type { ListenerPolicyKind } from "../../shared/listener-policies/kind.ts";
import { tlsRules } from "./rules.ts";
import { tlsResources } from "./watches.ts";

/** Gives each listener that terminates TLS a Certificate, from which cert-manager fills the listener's Secret. */
export const tls: ListenerPolicyKind = { ...tlsResources, ...tlsRules };
