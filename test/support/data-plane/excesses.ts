// Edits by the owner of route `a` that go past a limit, each with the message that it gets.
import { LIMITADOR, limit, policy, route, routePolicy } from "../objects.ts";

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));
export const manyLimits = (count, fields) =>
  Object.fromEntries(times(count, (index) => [`l${index}`, limit(2, fields)]));
export const predicates = (count, text) => times(count, () => ({ predicate: `request.path == '${text}'` }));

/** As large as the Gateway API lets a route be. */
export const widest = (match = (index) => ({ path: { value: `/${index}` } })) => ({
  hostnames: times(16, (index) => (index ? `h${index}.example.com` : "a.example.com")),
  rules: times(16, () => ({ matches: times(8, match) })),
});

const onTwoHosts = route("a", { hostnames: ["a.example.com", "a.example.org"] });

export const SETS = "the action sets of Gateway shop/gw would be over the limit of 1490000 bytes";
const BULK =
  "the policies on Gateway shop/gw, written out for each route match, would be over the limit of 8000000 bytes";
const FILE = `${LIMITADOR} spec.limits would make a file over the limit of 1048000 bytes`;

export const EXCESSES = [
  [
    "long predicates",
    SETS,
    routePolicy("a", { new: limit(2, { when: predicates(10, "x".repeat(90_000)) }) }),
    onTwoHosts,
  ],
  [
    "predicates that etcd stores at six times their length",
    SETS,
    routePolicy("a", { new: limit(2, { when: predicates(2, "<".repeat(90_000)) }) }),
    onTwoHosts,
  ],
  [
    "a guard that each limit repeats",
    BULK,
    policy("a", "HTTPRoute a", { when: predicates(2000, ""), limits: manyLimits(2000) }),
  ],
  ["many limits on many matches", BULK, routePolicy("a", manyLimits(5000)), route("a", widest())],
  [
    "matches of a megabyte",
    "the matches of HTTPRoute shop/a are over the limit of 500000 bytes",
    route(
      "a",
      widest(() => ({ queryParams: times(8, (index) => ({ name: `q${index}`, value: "v".repeat(1000) })) })),
    ),
  ],
  [
    "short patterns that compile to much",
    "the matches of HTTPRoute shop/a are over the limit of 500000 bytes",
    route(
      "a",
      widest(() => ({ path: { type: "RegularExpression", value: "/a{1000}".repeat(30) } })),
    ),
  ],
  [
    "ranges that take long to fold",
    "the matches of HTTPRoute shop/a are over the limit of 500000 bytes",
    route(
      "a",
      widest(() => ({ path: { type: "RegularExpression", value: String.raw`(?i)[B-\x{1e900}]`.repeat(3) } })),
    ),
  ],
  [
    "many rates",
    FILE,
    routePolicy("a", { new: { rates: times(9000, (index) => ({ limit: 1, window: `${index + 1}s` })) } }),
  ],
];
