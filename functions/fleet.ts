import { secretsRegistry } from "../shared/aws/secrets.ts";
import type { RegisteredClusters } from "../shared/fleet/clusters.ts";
import { Fleet } from "../shared/fleet/fleet.ts";
import { folderRegistry } from "../shared/fleet/registry.ts";
import type { Log } from "../shared/runtime/log.ts";
import type { Settings } from "../shared/runtime/settings.ts";
import { createReconcilers } from "./index.ts";

/** Undefined unless the settings name a registry. */
export function createFleet(settings: Settings, log: Log): RegisteredClusters | undefined {
  const { SLUICE_REGISTRY_DIR: folder, SLUICE_REGISTRY_PREFIX: prefix } = settings;
  const registry = (prefix && secretsRegistry(prefix)) || (folder && folderRegistry(folder));
  if (!registry) return undefined;
  return new Fleet({ registry, environment: process.env, reconcilersFor: createReconcilers, log });
}
