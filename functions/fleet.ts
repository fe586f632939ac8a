import { secretsRegistry } from "../shared/aws/secrets.ts";
import { withStackCluster } from "../shared/aws/stack-registry.ts";
import type { RegisteredClusters } from "../shared/fleet/clusters.ts";
import { Fleet } from "../shared/fleet/fleet.ts";
import { folderRegistry, type Registry } from "../shared/fleet/registry.ts";
import type { Log } from "../shared/runtime/log.ts";
import type { Settings } from "../shared/runtime/settings.ts";
import { createReconcilers } from "./index.ts";

/** Undefined unless the settings name a registry. */
export function createFleet(settings: Settings, log: Log): RegisteredClusters | undefined {
  const registry = registryOf(settings);
  return registry && fleetOf(registry, log);
}

/** Lambda has no kubeconfig, so a stack for one cluster is a fleet of one. */
export function createLambdaFleet(settings: Settings, log: Log): RegisteredClusters {
  return fleetOf(withStackCluster(registryOf(settings), settings, process.env), log);
}

function registryOf({ SLUICE_REGISTRY_DIR: folder, SLUICE_REGISTRY_PREFIX: prefix }: Settings): Registry | undefined {
  if (prefix) return secretsRegistry(prefix);
  return folder ? folderRegistry(folder) : undefined;
}

function fleetOf(registry: Registry, log: Log): RegisteredClusters {
  return new Fleet({ registry, environment: process.env, reconcilersFor: createReconcilers, log });
}
