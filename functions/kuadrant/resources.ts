// The kinds and labels that this function shares with its watches.
import { kinds } from "../../shared/api/kinds.ts";

export const MONITOR_KINDS = [kinds.PodMonitor, kinds.ServiceMonitor];

export const MONITOR_LABEL = { "kuadrant.io/observability": "true" };

/** The names of the NetworkPolicies that let gateways reach each server. */
export const GATEWAY_ACCESS = { limitador: "sluice-gateways-to-limitador", authorino: "sluice-gateways-to-authorino" };
