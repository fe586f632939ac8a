// The names and labels by which Kuadrant's objects are found.

/** The label of every object that is created for a Limitador, including its pods. */
export const LIMITADOR_APP_LABEL = { app: "limitador" };

/** The name of a Limitador's Deployment, Service, PersistentVolumeClaim and PodDisruptionBudget. */
export function serverName(limitadorName: string): string {
  return `limitador-${limitadorName}`;
}

/** Holds the name of the Limitador that an object belongs to. */
export const RESOURCE_LABEL = "limitador-resource";

export const MANAGED_LIMITADOR_NAME = "limitador";

export const AUTHORINO_NAME = "authorino";

/** Sluice never touches a Certificate or DNSRecord that lacks this. */
export const OUTPUT_LABEL = { app: "kuadrant" };

/** The start of the name of each object that Sluice writes for a gateway. */
export const NAME_PREFIX = "kuadrant-";

/** The annotation that gives all the callers of a tier one counter if it is `shared`. The default is `caller`. */
export const TIER_COUNTER = "sluice/tier-counter";

/** kuadrant-operator links the traces of other operators to its own with these. Left in place, they would name a trace that is over. */
export const TRACE_ANNOTATIONS = ["traceparent", "tracestate"];

/** The annotation that gives all the routes of a limit policy or a plan one set of counters if it is `policy`. The default is `route`. */
export const SCOPE = "sluice/scope";
