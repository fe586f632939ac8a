// Each document of goldens/NAME.in.yaml is a step, and the same document of NAME.out.yaml is what it changed.
// A step can `put` objects, `patch` them, `delete` them and change `settings`. The first says what to `show`.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { createReconcilers } from "../../functions/index.ts";
import { formatRef } from "../../shared/api/object.ts";
import { readSettings } from "../../shared/runtime/settings.ts";
import { fieldAt, isRecord, sameJson } from "../../shared/util/json.ts";
import { asLegacy, ruleSetsOf } from "../support/data-plane/kuadrant-configs.ts";
import { changesOf, memoryCluster } from "../support/memory.ts";
import {
  describeCondition,
  gateway,
  istioClass,
  kindNamed,
  kuadrant,
  moduleSettingsOf,
  object,
  targetRef,
  wasmConfigOf,
} from "../support/objects.ts";

const FOLDER = new URL("../goldens/", import.meta.url);
const cases = readdirSync(FOLDER).flatMap((file) => file.match(/^(.*)\.in\.yaml$/)?.[1] ?? []);

function readSteps(name) {
  const text = readFileSync(new URL(`${name}.in.yaml`, FOLDER), "utf8");
  const narrowed = (_key, value) =>
    typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  return parseAllDocuments(text, { intAsBigInt: true }).map((document) => {
    expect(document.errors).toEqual([]);
    return document.toJS({ reviver: narrowed });
  });
}

function expanded(reference, fields) {
  const target = fields.spec?.targetRef;
  return object(
    reference,
    typeof target === "string" ? { ...fields, spec: { ...fields.spec, targetRef: targetRef(target) } } : fields,
  );
}

function patched(stored, patch) {
  if (!isRecord(stored) || !isRecord(patch)) return patch ?? undefined;
  return {
    ...stored,
    ...Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, patched(stored[key], value)])),
  };
}

/** Without what only an API server cares about, and with each condition as one line. */
function readable(value, field = "") {
  if (Array.isArray(value)) {
    if (field === "conditions" && value.every(isRecord))
      return Object.fromEntries(value.map((item) => [item.type, describeCondition(item)]));
    return value.map((item) => readable(item));
  }
  if (!isRecord(value)) return value;
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, ...rest } = value;
  return Object.fromEntries(Object.entries(rest).map(([key, child]) => [key, readable(child, key)]));
}

function describeAuth(service, scope, predicates, sources = []) {
  const policies = sources.map((source) => source.split(":")[1]);
  return [
    scope ? `${service} ${scope.slice(0, 8)}` : "denied for",
    ...policies,
    ...(predicates ? ["if", predicates.join(" && ")] : []),
  ].join(" ");
}

/** The rules in order, one line for the requests that each takes and one for each limit that counts them. */
function actionSets(stored) {
  const fallbacks = ruleSetsOf(stored, "fallbacks")?.filter(({ actions }) => actions.length > 0) ?? [];
  const sets = wasmConfigOf(stored) && [...ruleSetsOf(stored), ...fallbacks];
  return sets?.map(({ routeRuleConditions: { hostnames, predicates = [] }, actions }) => ({
    on: [...hostnames, ...predicates].join(" && "),
    count: actions.flatMap(
      ({ service, scope, conditionalData, predicates, sources }) =>
        conditionalData?.map(({ data, predicates }) => {
          const keys = data.map(({ expression }) => expression.key).join(" by ");
          return `${scope} ${keys}${predicates ? ` if ${predicates.join(" && ")}` : ""}`;
        }) ?? describeAuth(service, scope, predicates, sources),
    ),
  }));
}

/** What `show` can name after a kind, besides the path of a field. */
const VIEWS = {
  actionSets,
  labels: (stored) => asLegacy(wasmConfigOf(stored)).requestData,
  enforced: ({ status }) => readable(status).conditions.Enforced,
  /** Every condition but a true `Accepted`. */
  verdict: ({ status }) => status.conditions.filter(({ reason }) => reason !== "Accepted").map(describeCondition),
  rules: ({ metadata, spec: { hosts, ...rules } }) =>
    `${Object.values(metadata.annotations)[0]} ${JSON.stringify(rules)}`,
  tiers: ({ spec }) => spec.response?.success.dynamicMetadata.kuadrant.json?.properties.plan.expression ?? "none",
  affected: ({ status }) =>
    (status?.parents ?? [])
      .filter((item) => item.controllerName.startsWith("kuadrant"))
      .map((item) => `${item.parentRef.name}: ${item.conditions[0].message}`),
  file: ({ data }) => data["limitador-config.yaml"],
  module: (stored) =>
    moduleSettingsOf(stored) && {
      ...moduleSettingsOf(stored).vm_config.code,
      cluster: stored.spec.configPatches[1].patch.value,
    },
  /** A Lua filter shows only its name. */
  patches: ({ spec }) =>
    spec.jsonPatches.map(({ name, operation: { op, jsonPath = "", path = "", value } }) =>
      jsonPath ? `${name}: ${op} ${jsonPath}${path} ${value?.name ?? value ?? ""}`.trim() : value,
    ),
  transport: ({ spec }) => spec.configPatches[0].patch.value.transport_socket,
  sidecar: ({ spec }) => spec.template.metadata.labels["sidecar.istio.io/inject"],
  storage({ spec: { strategy, template } }) {
    const [{ args, env, volumeMounts }] = template.spec.containers;
    return {
      strategy,
      args: args.slice(5).join(" "),
      env,
      mounts: volumeMounts.slice(1),
      volumes: template.spec.volumes.slice(1),
    };
  },
  limits: ({ spec }) =>
    spec.limits?.map(
      (item) =>
        `${item.namespace}: ${item.max_value} in ${item.seconds} s if ${[...item.conditions, ...item.variables].join(" by ")}`,
    ),
  endpoints: ({ spec }) =>
    spec.endpoints.map((endpoint) => JSON.stringify(Object.values(endpoint)).replaceAll('"', "")),
  exists: () => true,
};

function shown(client, show) {
  const entries = show.flatMap((item) => {
    const [kind, ...path] = item.split(".");
    const view = VIEWS[path[0]] ?? ((stored) => readable(fieldAt(stored, path), path.at(-1)));
    return client
      .all()
      .filter((stored) => stored.kind === kind)
      .map((stored) => [
        `${formatRef(stored).replace(/(?<=\/\w{8})\w{56}$/, "")} ${path.join(".")}`.trim(),
        view(stored),
      ]);
  });
  return Object.fromEntries(entries);
}

test.each(cases)("%s", async (name) => {
  const steps = readSteps(name);
  const [{ show, base, missing = [] }] = steps;
  const cluster = memoryCluster(base ? [kuadrant(), istioClass(), gateway()] : [], {
    missingKinds: missing.map(kindNamed),
  });
  const documents = [];
  let before = {};
  for (const step of steps) {
    if (step.settings) cluster.functions = createReconcilers(readSettings(step.settings));
    for (const [reference, fields] of Object.entries(step.put ?? {})) cluster.client.put(expanded(reference, fields));
    for (const [reference, patch] of Object.entries(step.patch ?? {}))
      cluster.client.put(patched(await cluster.get(reference), patch));
    for (const reference of step.delete ?? []) cluster.client.remove(object(reference));

    const reconciles = await cluster.settle();
    expect(reconciles.flatMap(({ errors }) => errors)).toEqual([]);
    expect(changesOf(await cluster.settle())).toEqual([]);

    const after = shown(cluster.client, show);
    const changed = Object.keys({ ...before, ...after }).filter((key) => !sameJson(before[key], after[key]));
    const changes = Object.fromEntries(changed.sort().map((key) => [key, after[key] ?? null]));
    documents.push(`# ${step.about}\n${stringify(changes, { lineWidth: 0, aliasDuplicateObjects: false })}`);
    before = after;
  }
  await expect(documents.join("---\n")).toMatchFileSnapshot(`../goldens/${name}.out.yaml`);
});
