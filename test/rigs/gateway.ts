// A real Envoy with the wasm module and a real Limitador, on loopback, configured from what Sluice wrote.
// There is no istiod: Envoy gets a static configuration, and answers 200 to every request that the module lets through.
// It does so at once, except under `/backend`, where a server first reads the body.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { endProcess, freePort, spawnLogged, until } from "../../scripts/sandbox/processes.ts";
import { parseJson } from "../../shared/util/json.ts";
import { wasmConfigOf } from "../support/objects.ts";

/** A folder with `envoy`, `limitador-server` and `wasm_shim.wasm`, which are not part of this repository. */
const FOLDER = process.env.SLUICE_TEST_GATEWAY;
export const program = (name) => resolve(FOLDER, name);
export const hasGateway =
  Boolean(FOLDER) && ["envoy", "limitador-server", "wasm_shim.wasm"].map(program).every(existsSync);
/** The tests of auth need `authorino` there too. */
export const hasAuthorino = hasGateway && existsSync(program("authorino"));

/** Runs in place of that module. It need not load the configurations of earlier releases. */
const NEWER_MODULE = process.env.SLUICE_TEST_NEWER_MODULE;

const TYPES = "type.googleapis.com/envoy.extensions";
export const USAGE = JSON.stringify({ usage: { total_tokens: 7 } });
const loopback = (port) => ({ socket_address: { address: "127.0.0.1", port_value: port } });

/** What `startGateway` needs, from a memory cluster whose gateway is `shop/gw`. */
export const writtenFor = (cluster) => writtenIn(cluster.client.all());

export function writtenIn(all, gateway = "gw") {
  const named = (prefix) => all.find(({ metadata }) => metadata.name === `kuadrant-${prefix}${gateway}`);
  const { configPatches, jsonPatches } = (named("filters-") ?? named("ratelimiting-") ?? named("auth-"))?.spec ?? {};
  const filters = (configPatches ?? jsonPatches ?? []).map(({ patch, operation }) => (patch ?? operation).value);
  return {
    config: wasmConfigOf(named("")),
    limitsFile: all.find(({ data }) => data?.["limitador-config.yaml"])?.data["limitador-config.yaml"],
    hostFilter: filters.find((one) => one?.name === "sluice.host"),
    tokenFilter: filters.find((one) => one?.name === "sluice.tokens"),
  };
}

function httpFilters({ config, hostFilter, tokenFilter, isPrevious }) {
  const services = Object.entries(config?.services ?? {}).map(([name, one]) => [name, { ...one, timeout: "10s" }]);
  const value = JSON.stringify({ ...config, services: Object.fromEntries(services) });
  const module = {
    root_id: "kuadrant_wasm_shim",
    vm_config: {
      runtime: "envoy.wasm.runtime.v8",
      code: { local: { filename: (!isPrevious && NEWER_MODULE) || program("wasm_shim.wasm") } },
    },
    configuration: { "@type": "type.googleapis.com/google.protobuf.StringValue", value },
  };
  return [
    hostFilter,
    config && { name: "wasm", typed_config: { "@type": `${TYPES}.filters.http.wasm.v3.Wasm`, config: module } },
    tokenFilter,
    { name: "router", typed_config: { "@type": `${TYPES}.filters.http.router.v3.Router` } },
  ].filter(Boolean);
}

/** `names` has Envoy's names for its routes, by path prefix. */
function routesNamed(names) {
  const echo = { header: { key: "x-host", value: "%REQ(:authority)%" } };
  return Object.entries({ "/ready": "", ...names }).flatMap(([prefix, name]) => [
    { name, match: { prefix: `${prefix.replace(/\/$/, "")}/backend` }, route: { cluster: "backend" } },
    { name, match: { prefix }, direct_response: { status: 200 }, response_headers_to_add: [echo] },
  ]);
}

/** Envoy's routes for these HTTPRoutes, under Istio's names. Their matches may have a path and query parameters. */
export function routesFor(httpRoutes) {
  const routes = httpRoutes.flatMap(({ metadata, spec }) =>
    (spec.rules ?? [{}]).flatMap(({ matches = [{}] }, index) =>
      matches.map(({ path: { type, value = "/" } = {}, queryParams = [] }) => ({
        name: `${metadata.namespace}.${metadata.name}.${index}`,
        match: {
          [type === "Exact" ? "path" : "prefix"]: value,
          headers: [
            { name: ":authority", string_match: { safe_regex: { regex: (spec.hostnames ?? [".*"]).join("|") } } },
          ],
          query_parameters: queryParams.map(({ name, value: regex }) => ({
            name,
            string_match: { safe_regex: { regex } },
          })),
        },
        route: { cluster: "backend" },
      })),
    ),
  );
  const rank = ({ match }) => (match.path ? 1000 : match.prefix.length) + match.query_parameters.length;
  return [...routes.sort((left, right) => rank(right) - rank(left)), ...routesNamed({})];
}

export function listenerOn(port, written, routes, certificate) {
  const manager = {
    "@type": `${TYPES}.filters.network.http_connection_manager.v3.HttpConnectionManager`,
    stat_prefix: "gateway",
    use_remote_address: true,
    normalize_path: true,
    route_config: {
      virtual_hosts: [
        {
          name: "all",
          domains: ["*"],
          routes,
        },
      ],
    },
    http_filters: httpFilters(written),
  };
  const tls = {
    "@type": `${TYPES}.transport_sockets.tls.v3.DownstreamTlsContext`,
    common_tls_context: { tls_certificates: [certificate] },
  };
  const inspector = { "@type": `${TYPES}.filters.listener.tls_inspector.v3.TlsInspector` };
  return {
    address: loopback(port),
    listener_filters: certificate && [{ name: "inspector", typed_config: inspector }],
    filter_chains: [
      {
        filters: [{ name: "http", typed_config: manager }],
        transport_socket: certificate && { name: "tls", typed_config: tls },
      },
    ],
  };
}

export function clusterAt(name, port) {
  const endpoints = [{ lb_endpoints: [{ endpoint: { address: loopback(port) } }] }];
  return { name, load_assignment: { cluster_name: name, endpoints } };
}

function selfSigned(folder) {
  const [key, chain] = ["key.pem", "chain.pem"].map((name) => join(folder, name));
  const options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=gateway", "-keyout", key, "-out", chain];
  execFileSync("openssl", ["req", ...options], { stdio: "ignore" });
  return { private_key: { filename: key }, certificate_chain: { filename: chain } };
}

/** It reads AuthConfigs and Secrets from this cluster. Its gRPC port cannot be bound to loopback alone. */
export async function startAuthorino({ kubeconfig, folder }) {
  const [port, address, log] = [await freePort(), `127.0.0.1:${await freePort()}`, join(folder, "authorino.log")];
  const off = ["--ext-auth-http-port=0", "--oidc-http-port=0", `--metrics-addr=${address}`, "--health-probe-addr=0"];
  const child = spawnLogged(program("authorino"), ["server", `--ext-auth-grpc-port=${port}`, ...off], log, {
    KUBECONFIG: kubeconfig,
  });
  const metrics = async () => (await fetch(`http://${address}/server-metrics`)).text();
  return { port, metrics, stop: () => endProcess(child) };
}

export function startEnvoy(static_resources) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-envoy-"));
  const [file, log] = ["envoy.json", "envoy.log"].map((name) => join(folder, name));
  writeFileSync(file, JSON.stringify({ static_resources }));
  const options = ["--concurrency", "1", "--disable-hot-restart", "--log-level", "error"];
  const child = spawnLogged(program("envoy"), ["-c", file, ...options], log);
  return { log, stop: () => endProcess(child).then(() => rmSync(folder, { recursive: true })) };
}

/** Without a `config`, Envoy runs no module. `answer` takes the backend's request, its response and the request's body. */
export async function startGateway(written, options = {}) {
  const {
    tls,
    authorinoPort,
    limitadorAt,
    routeNames = { "/": "shop.a.0" },
    routes = routesNamed(routeNames),
    answer = (_, response) => response.end(USAGE),
  } = options;
  const folder = mkdtempSync(join(tmpdir(), "sluice-gateway-"));
  const [port, grpcPort, httpPort] = [await freePort(), await freePort(), await freePort()];
  const save = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const name = "kuadrant-ratelimit-service";
  const backend = http.createServer((request, response) =>
    text(request).then(
      (body) => answer(request, response, body),
      () => {},
    ),
  );
  await once(backend.listen(0, "127.0.0.1"), "listening");
  const static_resources = {
    listeners: [listenerOn(port, written, routes, tls ? selfSigned(folder) : undefined)],
    clusters: [
      { ...(limitadorAt ?? clusterAt(name, grpcPort)), http2_protocol_options: {} },
      clusterAt("backend", backend.address().port),
      ...(authorinoPort ? [{ ...clusterAt("kuadrant-auth-service", authorinoPort), http2_protocol_options: {} }] : []),
    ],
  };
  const addresses = [
    "--rls-ip",
    "127.0.0.1",
    "--rls-port",
    grpcPort,
    "--http-ip",
    "127.0.0.1",
    "--http-port",
    httpPort,
  ];
  const limitadorArgs = [
    ...addresses.map(String),
    "--metric-labels-default=descriptors[1]",
    save("limits.yaml", written.limitsFile),
    "memory",
  ];
  const log = `${folder}.log`;
  const limitador = spawnLogged(program("limitador-server"), limitadorArgs, log);
  const envoy = startEnvoy(static_resources);

  const library = tls ? https : http;
  const agent = new library.Agent({ keepAlive: !tls, rejectUnauthorized: false });
  /** `from` is a loopback address for the client to have. */
  async function send({
    host = "a.example.com",
    path = "/",
    method = "GET",
    headers = {},
    body,
    serverName = "",
    from,
  }) {
    const options = { agent, host: "127.0.0.1", port, path, method, servername: serverName, localAddress: from };
    const [response] = await once(library.request({ ...options, headers: { host, ...headers } }).end(body), "response");
    await once(response.resume(), "end");
    return response;
  }
  async function hits() {
    const namespaces = new Set(Array.from(written.limitsFile.matchAll(/namespace: "?([\w/*-]+)/g), ([, one]) => one));
    const counters = [...namespaces].map((one) =>
      fetch(`http://127.0.0.1:${httpPort}/counters/${encodeURIComponent(one)}`).then((response) => response.text()),
    );
    return (await Promise.all(counters)).flatMap(parseJson).map(({ limit, remaining, set_variables }) => ({
      id: [limit.name, ...Object.values(set_variables)].join(" "),
      count: Number(BigInt.asUintN(64, BigInt(limit.max_value) - BigInt(remaining))),
    }));
  }
  await until(`Limitador (see ${log})`, hits);
  await until(`Envoy (see ${envoy.log})`, () => send({ host: "ready.invalid", path: "/ready" }));

  return {
    port,
    limitadorPort: httpPort,
    send,
    hits,
    metrics: async () => (await fetch(`http://127.0.0.1:${httpPort}/metrics`)).text(),
    /** The response, and each counter that moved, as the limit's name and the values that it counts by. */
    async observe(request) {
      const before = new Map((await hits()).map(({ id, count }) => [id, count]));
      const { statusCode: status, headers } = await send(request);
      const counted = (await hits()).filter(({ id, count }) => count > (before.get(id) ?? 0)).map(({ id }) => id);
      return { status, host: headers["x-host"], counted: counted.sort() };
    },
    async stop() {
      agent.destroy();
      backend.close();
      backend.closeAllConnections();
      await Promise.all([endProcess(limitador), envoy.stop()]);
      for (const path of [folder, log]) rmSync(path, { recursive: true });
    },
  };
}
