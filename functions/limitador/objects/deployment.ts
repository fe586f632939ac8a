import * as z from "zod";
import { kinds } from "../../../shared/api/kinds.ts";
import { type ResourceRequirements, resourceRequirements, spelledAsStored } from "../../../shared/api/pod-fields.ts";
import { serverName } from "../../../shared/kuadrant/names.ts";
import type { FieldTakeover } from "../../../shared/kube/field-ownership.ts";
import type { Apply } from "../../../shared/kube/writes.ts";
import type { Settings } from "../../../shared/runtime/settings.ts";
import { present, unlessEmpty } from "../../../shared/util/collections.ts";
import { fieldAt, isRecord, type JsonRecord } from "../../../shared/util/json.ts";
import type { Server } from "../server.ts";
import { apply, configMapName, fromOlderManagers, labelsOf, ownedBy, portsOf, selectorLabels } from "../server.ts";
import { FILE_NAME } from "./config-map.ts";
import { movedPorts } from "./service.ts";
import { DATA_PATH, DATA_VOLUME, flag, REDIS_URL_VARIABLE, storageOf } from "./storage.ts";
import { mountsClaim } from "./volume-claim.ts";

const CONTAINER = "limitador";
const CONFIG_VOLUME = "config-file";
const CONFIG_FOLDER = "/home/limitador/etc";
const POD_SPEC = ["spec", "template", "spec"];
const INT32_MAX = 2 ** 31 - 1;

const DEFAULT_RESOURCES: ResourceRequirements = {
  requests: { cpu: "250m", memory: "32Mi" },
  limits: { cpu: "500m", memory: "64Mi" },
};

const storedSelector = z.looseObject({ matchLabels: z.record(z.string(), z.string()).optional() });
const storedContainers = z.array(
  z.object({ name: z.string(), resources: resourceRequirements.optional(), ports: z.unknown().optional() }),
);
type StoredContainer = z.infer<typeof storedContainers>[number];

/** The pod template must equal limitador-operator's, or a take-over would restart the pods and lose their counters. */
export function applyDeployment(server: Server, settings: Settings): Apply {
  const { limitador, spec, deployment } = server;
  const { name } = limitador.metadata;
  const storage = storageOf(server);
  const stored = storedContainers
    .safeParse(fieldAt(deployment, [...POD_SPEC, "containers"]))
    .data?.find((one) => one.name === CONTAINER);
  // The stored selector is kept, since it is immutable and one release of limitador-operator gave it more labels.
  const oldSelector = storedSelector.safeParse(fieldAt(deployment, ["spec", "selector"])).data;
  const selector = oldSelector ?? { matchLabels: selectorLabels(name) };

  const desired = {
    ...ownedBy(limitador, kinds.Deployment),
    spec: {
      // Omitted if unset, so that an autoscaler can own the count.
      replicas:
        spec.replicas === undefined ? undefined : Math.max(-INT32_MAX - 1, Math.min(Number(spec.replicas), INT32_MAX)),
      selector,
      // Disk storage is locked by one pod at a time. The empty `rollingUpdate` is owned so that an apply can remove it.
      strategy: storage.disk ? { type: "Recreate" } : { type: "RollingUpdate", rollingUpdate: {} },
      template: {
        metadata: { labels: { ...labelsOf(limitador), ...selector.matchLabels } },
        spec: {
          affinity: withoutEmptyCollections(spec.affinity),
          imagePullSecrets: unlessEmpty(spec.imagePullSecrets?.filter((secret) => secret.name)),
          containers: [container(server, stored, settings)],
          volumes: present([{ name: CONFIG_VOLUME, configMap: { name: configMapName(name) } }, storage.disk?.volume]),
        },
      },
    },
  };
  return apply(deployment, desired, fieldsToTakeOver(server, stored));
}

function container(server: Server, stored: StoredContainer | undefined, settings: Settings): JsonRecord {
  const { spec } = server;
  const ports = portsOf(spec);
  const storage = storageOf(server);
  const probe = (timeoutSeconds: number): JsonRecord => ({
    httpGet: { path: "/status", port: ports.http, scheme: "HTTP" },
    initialDelaySeconds: 5,
    timeoutSeconds,
    periodSeconds: 10,
    successThreshold: 1,
    failureThreshold: 3,
  });
  const versioned = spec.version === undefined ? undefined : `quay.io/kuadrant/limitador:${spec.version}`;
  const { requests, limits, claims } = spec.resourceRequirements ?? DEFAULT_RESOURCES;
  return {
    name: CONTAINER,
    image: spec.image ?? versioned ?? settings.RELATED_IMAGE_LIMITADOR,
    imagePullPolicy: "IfNotPresent",
    command: ["limitador-server"],
    args: [
      ...flag("--rate-limit-headers", spec.rateLimitHeaders),
      ...(spec.telemetry === "exhaustive" ? ["--limit-name-in-labels"] : []),
      ...flag("--tracing-endpoint", spec.tracing?.endpoint),
      ...(spec.verbosity ? [`-${"v".repeat(spec.verbosity)}`] : []),
      ...flag("--http-port", ports.http),
      ...flag("--rls-port", ports.grpc),
      ...flag("--metric-labels-default", spec.metricLabelsDefault),
      `${CONFIG_FOLDER}/${FILE_NAME}`,
      ...storage.args,
    ],
    env: storage.env,
    ports: Object.entries(ports).map(([name, containerPort]) => ({ name, containerPort, protocol: "TCP" })),
    livenessProbe: probe(2),
    readinessProbe: probe(5),
    resources: {
      requests: spelledAsStored(requests, stored?.resources?.requests),
      limits: spelledAsStored(limits, stored?.resources?.limits),
      claims: unlessEmpty(claims),
    },
    volumeMounts: present([{ name: CONFIG_VOLUME, mountPath: CONFIG_FOLDER }, storage.disk?.mount]),
  };
}

/** Drops empty lists and label maps, as the API server does. An empty selector stays, since it selects everything. */
function withoutEmptyCollections(value: unknown, field = ""): unknown {
  if (Array.isArray(value)) return unlessEmpty(value.map((item) => withoutEmptyCollections(item)));
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).map(([name, child]) => [name, withoutEmptyCollections(child, name)]);
  return field === "matchLabels" && fields.length === 0 ? undefined : Object.fromEntries(fields);
}

/** The fields to take over from other managers, because they are stale or conflict with what Sluice applies. */
function fieldsToTakeOver(server: Server, stored: StoredContainer | undefined): FieldTakeover[] {
  const { spec, limitador, deployment } = server;
  const storage = storageOf(server);
  const container = [...POD_SPEC, "containers", { name: CONTAINER }];
  const leavesDisk = !storage.disk && mountsClaim(fieldAt(deployment, POD_SPEC), serverName(limitador.metadata.name));
  const fromAnyone = present([
    storage.disk && ["spec", "strategy", "rollingUpdate"],
    !storage.env && [...container, "env", { name: REDIS_URL_VARIABLE }],
    leavesDisk && [...POD_SPEC, "volumes", { name: DATA_VOLUME }],
    leavesDisk && [...container, "volumeMounts", { mountPath: DATA_PATH }],
    ...movedPorts(stored?.ports, "containerPort", spec).map((port) => [...container, "ports", port]),
    ...["livenessProbe", "readinessProbe"].flatMap((probe) =>
      ["exec", "tcpSocket", "grpc"].map((handler) => [...container, probe, handler]),
    ),
  ]);
  const inherited = present([
    spec.replicas !== undefined && ["spec", "replicas"],
    ...["containers", "volumes", "affinity", "imagePullSecrets"].map((field) => [...POD_SPEC, field]),
  ]);
  return [...fromAnyone.map((path) => ({ path })), ...inherited.map(fromOlderManagers)];
}
