// The action sets that Sluice writes, and what it reads from stored ones.
import type { GatewayConfig } from "../../model/config.ts";

/** The module takes the sets of the most specific hostname, and runs the actions of the first whose predicates hold. */
export interface ActionSet {
  name: string;
  routeRuleConditions: { hostnames: string[]; predicates: string[] };
  actions: Action[];
}

type Common = { predicate: string; terminal: boolean };

export type Action = Common &
  (
    | { type: "deny"; denyWith: string }
    | { type: "fail"; logMessage: string }
    | { type: "store"; path: string; value: string; exportToHost?: true }
    | { type: "headers"; target: "request" | "response"; headers: string }
    | Call
  );

export interface Call extends Common {
  type: "grpc";
  execution: "sequential";
  var: "reply";
  label: string;
  service: string;
  messageBuilder: string;
  onReply: Action[];
  /** False if the request need not wait for the reply. */
  isGuard?: boolean;
}

export interface DecodedWasm {
  /** Without the sets and actions that are damaged, or that are in a format that Sluice does not know. */
  config: GatewayConfig;
  /** The AuthConfigs and the Limitador namespaces that any action names, Sluice's own or not. */
  scopes: string[];
  /** Names something that it holds and that Sluice could not write again. Mere damage does not count. */
  foreignContent: string | undefined;
  /**
   * `altered`: Sluice wrote it and someone has changed it since, so it may not do what `config` says.
   * `legacy`: it has the untyped actions of Kuadrant up to 1.5, and of Sluice up to 0.2.
   * `kuadrant`: it has the typed actions of a later Kuadrant, whose predicates cannot be read.
   */
  format: "own" | "altered" | "legacy" | "kuadrant";
}
