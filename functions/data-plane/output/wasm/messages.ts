// The protobuf messages that the module sends, as CEL.
import { celString } from "../../../../shared/cel/syntax.ts";
import { present } from "../../../../shared/util/collections.ts";
import type { Label } from "./labels.ts";

const DESCRIPTOR = "envoy.extensions.common.ratelimit.v3.RateLimitDescriptor";
const CONTEXT = "envoy.service.auth.v3.AttributeContext";
const CORE = "envoy.config.core.v3";

/** Pairs of a name and a text. */
export function labelPairs(labels: Label[]): string {
  return `[${labels.flatMap(({ name, value }) => (value ? `[${celString(name)},${value}]` : [])).join()}]`;
}

/** `entries` gives pairs of a key and a value. Limitador takes its labels from the second descriptor. */
export function rateLimitRequest(domain: string, hits: number, entries: string, labels: Label[]): string {
  const lists = present([entries, labels.some(({ value }) => value) && labelPairs(labels)]);
  const descriptors = `[${lists.join()}].map(d,${DESCRIPTOR}{entries:d.map(e,${DESCRIPTOR}.Entry{key:e[0],value:e[1]})})`;
  return `envoy.service.ratelimit.v3.RateLimitRequest{domain:${domain},hits_addend:${hits}u,descriptors:${descriptors}}`;
}

/** Authorino takes the AuthConfig that has `name` among its hosts. */
export function checkRequest(name: string, labels: Label[]): string {
  const http = ["host", "method", "scheme", "path", "protocol", "headers"].map((field) => `${field}:request.${field}`);
  const peer = (end: string): string =>
    `${end}:${CONTEXT}.Peer{address:${CORE}.Address{socket_address:${CORE}.SocketAddress{address:${end}.address,port_value:uint(${end}.port)}}}`;
  const fields = [
    `request:${CONTEXT}.Request{time:request.time,http:${CONTEXT}.HttpRequest{${http.join()}}}`,
    peer("source"),
    peer("destination"),
    `context_extensions:{'host':${name}}`,
    `metadata_context:${CORE}.Metadata{${labelMetadata(labels)}}`,
  ];
  return `envoy.service.auth.v3.CheckRequest{attributes:${CONTEXT}{${fields.join()}}}`;
}

/** Authorino itself evaluates a label that reads `auth`. It gets those that may fail too, so that they cannot fail the call. */
function labelMetadata(labels: Label[]): string {
  const struct = (fields: string[]): string => `google.protobuf.Struct{fields:{${fields.join()}}}`;
  const text = (cel: string): string => `google.protobuf.Value{string_value:${cel}}`;
  const fields = labels.flatMap(({ name, expression, value, readsAuth, mayFail }) => {
    const deferred = `google.protobuf.Value{struct_value:${struct([`'cel_expr':${text(celString(expression))}`])}}`;
    return value ? `${celString(name)}:${readsAuth || mayFail ? deferred : text(value)}` : [];
  });
  return fields.length > 0 ? `filter_metadata:{'io.kuadrant.metrics.labels':${struct(fields)}}` : "";
}
