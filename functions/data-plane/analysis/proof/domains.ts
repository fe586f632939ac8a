// The values that each field of a request can have by the time that Envoy picks a route.
import { HTTP_METHODS } from "../../../../shared/api/gateway-api.ts";
import { type Field, negated, type Test, test } from "./formula.ts";
import { paramOf } from "./target.ts";

/** How a request has arrived: all that picks a route table and a virtual host. */
export interface Arrival {
  port: number;
  /** The port on which Envoy has taken the connection. */
  proxyPort?: number;
  serverName?: string;
  /** An example of its `Host` header. */
  host: string;
  /** What holds of every such header. */
  hostTests(): Test[];
  mergesSlashes?: boolean;
}

/** For requests whose gateway is not known. */
export const ANYWHERE: Arrival = { port: 80, host: "example.invalid", hostTests: () => [] };

/** `examples` are tried first. Undefined among them means that the field may be absent. */
export type Domain = { tests: Test[]; examples: (string | undefined)[] };

const METHODS = [...HTTP_METHODS.filter((method) => method !== "CONNECT"), "PROPFIND"];

/** Envoy decodes these, or refuses the path. */
const DECODED = "(?i:%(00|2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e))";
const NORMAL_PATH = [
  test("path", "regex", String.raw`/[!$-;=@-\[\]_a-z~]*`),
  negated(test("path", "regex", String.raw`.*(/\.\.?(/|$)|${DECODED}).*`)),
];
const MERGED_PATH = [...NORMAL_PATH, negated(test("path", "regex", "(?i).*(//.|.//|%2f|%5c).*"))];

export function domainOf(field: Field, arrival: Arrival): Domain {
  const matching = (regex: string, examples: Domain["examples"]): Domain => ({
    tests: [test(field, "regex", regex)],
    examples,
  });
  const fixed = (value: string, anywhere: string): Domain => matching(arrival === ANYWHERE ? anywhere : value, [value]);
  if (field === "method") return matching("[A-Z]+", METHODS);
  if (field === "scheme") return fixed(arrival.serverName === undefined ? "http" : "https", "https?");
  if (field === "port") return fixed(String(arrival.proxyPort ?? arrival.port), "[0-9]+");
  if (field === "path") return { tests: arrival.mergesSlashes ? MERGED_PATH : NORMAL_PATH, examples: ["/"] };
  if (field === "target") return matching('[!"$-~]*', []);
  if (paramOf(field)) return matching(`[!"$%'-~]*`, [undefined, "x"]);
  if (field !== "host") return matching("([^ ](.*[^ ])?)?", [undefined, "x"]);
  const { host, port, serverName } = arrival;
  const withPort = `${host}:${port}`;
  const isUsualPort = port === (serverName === undefined ? 80 : 443);
  return { tests: arrival.hostTests(), examples: isUsualPort ? [host, withPort] : [withPort, host] };
}
