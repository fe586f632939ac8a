// What an expression can read in the wasm module v0.14.1. The module declares more attributes, such as `request.body`
// and `source.principal`, but Envoy does not give them.

export const TIMESTAMP = "google.protobuf.Timestamp";

export const VARIABLES = {
  request: {
    grpc: { service: "string", method: "string" },
    headers: "map<string, string>",
    host: "string",
    id: "string",
    method: "string",
    path: "string",
    protocol: "string",
    query: "string",
    referer: "string",
    scheme: "string",
    size: "int",
    time: TIMESTAMP,
    url_path: "string",
    useragent: "string",
  },
  source: { address: "string", remote_address: "string", port: "int" },
  destination: { address: "string", port: "int" },
};

/** Names from other proxies, which are too far from the module's to be taken for misspellings. */
export const USUAL_GUESSES: Record<string, string> = {
  "source.ip": "source.remote_address",
  "request.ip": "source.remote_address",
  "request.remote_address": "source.remote_address",
  "request.uri": "request.path",
  "request.authority": "request.host",
};

/** The module fetches these from Envoy, but never makes them variables. */
export const UNBOUND = ["connection", "filter_state", "ratelimit", "response"];

export const HEADERS = "request.headers";
export const GRPC = "request.grpc";

/** These are null for a request that lacks them. */
export const NULLABLE = ["request.id", "request.query", "request.referer", "request.useragent"];

export const REQUEST_BODY = "requestBodyJSON";
export const RESPONSE_BODY = "responseBodyJSON";

/** What Sluice's request filter passes on. It is null where that filter has not run. Each name has a dot at its end. */
export const FROM_FILTER = "metadata.filter_metadata.sluice";
export const SERVER_NAME = `${FROM_FILTER}.server_name`;
export const ROUTE_NAME = `${FROM_FILTER}.route`;
