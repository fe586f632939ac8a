// The Deployment, Service, Ingress and HTTPRoute of a Flagd. All four have its name.
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { type KubeObject, LAST_APPLIED } from "../../shared/api/object.ts";
import type { FlagdSpec } from "../../shared/api/openfeature/flagd.ts";
import { resourceRequirements, spelledAsStored } from "../../shared/api/pod-fields.ts";
import { containerPorts, type Flagd, type FlagdConfig, flagdFor } from "../../shared/flagd/container.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { indexBy, present, unlessEmpty } from "../../shared/util/collections.ts";
import { fieldAt, type JsonRecord, listAt } from "../../shared/util/json.ts";
import { managed, servicePort } from "./objects.ts";

export interface Server {
  object: KubeObject;
  spec: FlagdSpec;
  config: FlagdConfig;
  /** As it is stored. */
  deployment: KubeObject | undefined;
}

const PATHS = { flagd: "/flagd.evaluation.v1.Service", ofrep: "/ofrep", sync: "/flagd.sync.v1.Service" };

/** flagd always serves its sync API here. */
const SYNC_PORT = 8015;

export function objectsOf(server: Server, settings: Settings): KubeObject[] {
  const { object, spec } = server;
  const { namespace = "", name, uid, annotations: { [LAST_APPLIED]: _, ...ownAnnotations } = {} } = object.metadata;
  const labels = { app: name, "app.kubernetes.io/name": name, "app.kubernetes.io/version": settings.FLAGD_TAG };
  const ownerReferences = [{ apiVersion: object.apiVersion, kind: object.kind, name, uid }];
  const child = (kind: Kind, annotations: Record<string, string> | undefined, childSpec: JsonRecord): KubeObject =>
    managed(kind, { namespace, name, labels, annotations, ownerReferences }, { spec: childSpec });

  const flagd = flagdFor(server.config, namespace, settings);
  const { metadata: podMetadata } = child(kinds.Pod, flagd.annotations, {});
  const template = {
    metadata: { labels: podMetadata.labels, annotations: podMetadata.annotations },
    spec: {
      serviceAccountName: spec.serviceAccountName || undefined,
      containers: [serverContainer(flagd.container, server, settings)],
      volumes: unlessEmpty(flagd.volumes),
    },
  };
  const { ingress, gatewayApiRoutes: routes } = spec;
  return present([
    child(kinds.Deployment, flagd.annotations, {
      replicas: spec.replicas,
      selector: { matchLabels: { app: name } },
      template,
    }),
    child(kinds.Service, ownAnnotations, serviceSpec(server, settings)),
    ingress?.enabled && child(kinds.Ingress, ingress.annotations, ingressSpec(name, ingress, settings)),
    routes?.enabled && child(kinds.HTTPRoute, routes.annotations, routeSpec(object, routes, settings)),
  ]);
}

function portsOf({
  port,
  managementPort,
  ofrepPort,
}: FlagdConfig): Record<"management" | "flagd" | "ofrep" | "sync", number> {
  return { management: managementPort, flagd: port, ofrep: ofrepPort || 8016, sync: SYNC_PORT };
}

function serverContainer(
  container: Flagd["container"],
  { config, deployment }: Server,
  settings: Settings,
): JsonRecord {
  const [stored] = listAt(deployment, ["spec", "template", "spec", "containers"]);
  const before = resourceRequirements.safeParse(fieldAt(stored, ["resources"])).data;
  const { requests, limits } = container.resources;
  return {
    ...container,
    image: `${settings.FLAGD_IMAGE}:${settings.FLAGD_TAG}`,
    // An apply cannot repeat a name.
    env: [...indexBy(container.env, ({ name }) => name).values()],
    ports: containerPorts(portsOf(config)),
    resources: {
      requests: spelledAsStored(requests, before?.requests),
      limits: spelledAsStored(limits, before?.limits),
    },
  };
}

/** The Service's own ports are the same for every Flagd. They lead to the ports that its FeatureFlagSource chooses. */
function serviceSpec({ object, spec, config }: Server, settings: Settings): JsonRecord {
  const { flagd, ofrep, sync, management } = portsOf(config);
  const ports = [
    servicePort("flagd", "grpc", settings.FLAGD_PORT, flagd),
    servicePort("ofrep", "http", settings.FLAGD_OFREP_PORT, ofrep),
    servicePort("sync", "grpc", settings.FLAGD_SYNC_PORT, sync),
    servicePort("metrics", "http", settings.FLAGD_MANAGEMENT_PORT, management),
  ];
  return { type: spec.serviceType, selector: { app: object.metadata.name }, ports };
}

function ingressSpec(name: string, ingress: NonNullable<FlagdSpec["ingress"]>, settings: Settings): JsonRecord {
  const pathType = ingress.pathType || "Prefix";
  const to = (path: string, number: number): JsonRecord => ({
    path,
    pathType,
    backend: { service: { name, port: { number } } },
  });
  const paths = [
    to(ingress.flagdPath || PATHS.flagd, settings.FLAGD_PORT),
    to(ingress.ofrepPath || PATHS.ofrep, settings.FLAGD_OFREP_PORT),
    to(ingress.syncPath || PATHS.sync, settings.FLAGD_SYNC_PORT),
  ];
  const rules = ingress.hosts.map((host) => ({ host: host || undefined, http: { paths } }));
  return { ingressClassName: ingress.ingressClassName, tls: unlessEmpty(ingress.tls), rules };
}

function routeSpec(
  { metadata: { namespace, name } }: KubeObject,
  { parentRefs, hosts }: NonNullable<FlagdSpec["gatewayApiRoutes"]>,
  settings: Settings,
): JsonRecord {
  const rule = (value: string, port: number): JsonRecord => ({
    matches: [{ path: { type: "PathPrefix", value } }],
    backendRefs: [{ group: "", kind: kinds.Service.kind, namespace, name, port, weight: 1 }],
  });
  const rules = [
    rule(PATHS.ofrep, settings.FLAGD_OFREP_PORT),
    rule(PATHS.flagd, settings.FLAGD_PORT),
    rule(PATHS.sync, settings.FLAGD_SYNC_PORT),
  ];
  return { parentRefs: unlessEmpty(parentRefs), hostnames: unlessEmpty(hosts), rules };
}
