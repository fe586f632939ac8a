// Routes one request the slow and obvious way. It shares no code with Sluice, so that each can show the other wrong.
import { RE2JS } from "re2js";

const takes = (pattern, host) => pattern === host || (pattern[0] === "*" && host.endsWith(pattern.slice(1)));
const hostOf = (listener) => listener.hostname ?? "*";
const narrowest = (hostnames) =>
  hostnames.find((one) => one[0] !== "*") ?? hostnames.toSorted((left, right) => right.length - left.length)[0];

/** Lists compare item by item, and the lower goes first. */
function sorted(items, keysOf) {
  return items.toSorted((left, right) => {
    const [a, b] = [keysOf(left), keysOf(right)];
    const index = a.findIndex((key, at) => key !== b[at]);
    return index < 0 ? 0 : a[index] < b[index] ? -1 : 1;
  });
}

function isMet({ type, value }, given) {
  if (given === undefined) return false;
  if (type === "RegularExpression") return value === "*" || RE2JS.matches(value, given);
  if (type !== "PathPrefix") return given === value;
  const segments = value.split("/").filter(Boolean);
  return segments.every((segment, index) => given.split("/")[index + 1] === segment);
}

function meets({ path, method, headers = [], queryParams = [] }, request) {
  const header = (name) => {
    const values = [["host", request.host], ...request.headers].filter(([one]) => one === name.toLowerCase());
    return values.length > 0 ? values.map(([, value]) => value).join() : undefined;
  };
  const params = (request.query?.split("&") ?? []).map((one) => one.split("="));
  const param = (name) =>
    params
      .find(([one]) => one === name)
      ?.slice(1)
      .join("=");
  return (
    (!path || isMet(path, request.path)) &&
    (!method || method === request.method) &&
    headers.every((one) => isMet(one, header(one.name))) &&
    queryParams.every((one) => isMet(one, param(one.name)))
  );
}

/** One entry for each hostname of each route on each listener that the connection can reach. */
function attachments({ listeners, routes }, { port, serverName }) {
  const onPort = listeners.filter((one) => one.port === port);
  const chosen = narrowest(onPort.map(hostOf).filter((one) => takes(one, serverName ?? "")));
  const reached = onPort.filter((one) => one.protocol === "HTTP" || hostOf(one) === chosen);
  return reached.flatMap((listener) =>
    routes.flatMap((route) => {
      const [{ sectionName = listener.name, port: wanted = port }] = route.spec.parentRefs;
      const isAllowed = listener.allowedRoutes.namespaces.from === "All" || route.metadata.namespace === "shop";
      if (sectionName !== listener.name || wanted !== port || !isAllowed) return [];
      const matches = route.spec.rules.flatMap(({ name, matches }) =>
        (matches.length > 0 ? matches : [{}]).map((match) => ({ ...match, name })),
      );
      const siblings = onPort.filter((other) => other !== listener).map(hostOf);
      return (route.spec.hostnames.length > 0 ? route.spec.hostnames : ["*"])
        .filter((spelt) => takes(spelt, hostOf(listener)) || takes(hostOf(listener), spelt))
        .map((spelt) => ({
          ...route.metadata,
          listener,
          siblings,
          spelt,
          matches,
          virtualHost: narrowest([spelt, hostOf(listener)]),
        }));
    }),
  );
}

function inVirtualHost(entries, { host }) {
  const name = host.toLowerCase().split(":")[0];
  const best = narrowest(entries.map(({ virtualHost }) => virtualHost).filter((one) => takes(one, name)));
  return entries.filter(({ virtualHost }) => virtualHost === best);
}

function istio(graph, request) {
  const isolated = attachments(graph, request).filter(
    ({ listener, siblings, spelt }) =>
      !siblings.some((other) => takes(other, spelt) && !takes(other, hostOf(listener))),
  );
  const entries = sorted(inVirtualHost(isolated, request), (one) => [
    one.creationTimestamp,
    one.namespace,
    `${one.name}~`,
  ]);
  const oldest = entries.filter((one) => entries.find(({ spelt }) => spelt === one.spelt) === one);
  const isCatchAll = ({ path, method, headers = [], queryParams = [] }) =>
    (!path || ["PathPrefix /", "RegularExpression .*"].includes(`${path.type} ${path.value}`)) &&
    !method &&
    headers.length + queryParams.length === 0;
  const lists = sorted(oldest, (one) => [one.namespace !== "shop", one.creationTimestamp, one.spelt]).map(
    ({ spelt }) => {
      const matches = sorted(
        entries.filter((one) => one.spelt === spelt).flatMap((one) => one.matches),
        ({ path, method, headers = [], queryParams = [] }) => [
          ["Exact", "PathPrefix", "RegularExpression", undefined].indexOf(path?.type),
          -(path?.type === "PathPrefix" ? path.value.replace(/(.)\/$/, "$1") : (path?.value ?? "")).length,
          !method,
          -headers.length,
          -queryParams.length,
        ],
      );
      return matches.slice(0, matches.findIndex(isCatchAll) + 1 || undefined);
    },
  );
  return sorted(lists.flat(), (match) => [isCatchAll(match)]);
}

function envoyGateway(graph, request) {
  const isolated = attachments(graph, request).filter(({ siblings, virtualHost }) => !siblings.includes(virtualHost));
  const entries = sorted(inVirtualHost(isolated, request), (one) => [one.creationTimestamp, one.namespace, one.name]);
  const exact = (list) => list.filter(({ type }) => type === "Exact").length;
  return sorted(
    entries.flatMap(({ matches, listener }) => matches.map((match) => ({ ...match, listener }))),
    ({ listener, path = { type: "PathPrefix", value: "/" }, method, headers = [], queryParams = [] }) => [
      graph.listeners.indexOf(listener),
      ["Exact", "RegularExpression", "PathPrefix"].indexOf(path.type),
      path.type === "PathPrefix" && path.value === "/" ? 0 : -path.value.length,
      -headers.length - Boolean(method),
      -exact(headers) - Boolean(method),
      -queryParams.length,
      -exact(queryParams),
    ],
  );
}

/** The name of the rule that serves the request. The gateway is in the namespace `shop`. */
export function servingRule(provider, graph, request) {
  return { istio, envoyGateway }[provider](graph, request).find((match) => meets(match, request))?.name;
}
