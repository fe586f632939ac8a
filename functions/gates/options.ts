import { keptnConfig } from "../../shared/api/keptn/versions.ts";
import { formatRef, isTerminating, oldestFirst } from "../../shared/api/object.ts";
import { durationMs, notADuration } from "./durations.ts";
import type { World } from "./world.ts";
import { parseAs } from "./world.ts";

const DEFAULT_TIMEOUT_MS = 300_000;
const LONGEST_DISCOVERY_SECONDS = 2 ** 31;

interface Options {
  blocksDeployment: boolean;
  deploymentTimeoutMs: number;
  discoveryMs: number;
  /** Why a default stands in for what the KeptnConfig says. */
  problem?: string;
}

/** From the newest KeptnConfig of the Keptn namespace, or else of any namespace. */
export function optionsOf(world: World): Options {
  const configs = world
    .list(keptnConfig.kind, { namespace: undefined })
    .filter((config) => !isTerminating(config))
    .sort(oldestFirst);
  const chosen = configs.findLast(({ metadata }) => metadata.namespace === world.keptnNamespace) ?? configs.at(-1);
  const parsed = chosen && parseAs(keptnConfig, chosen);
  const spec = parsed?.value?.spec ?? keptnConfig.spec.parse({});
  const timeoutMs = durationMs(spec.observabilityTimeout);
  const discoverySeconds = Math.max(0, Number(spec.keptnAppCreationRequestTimeoutSeconds));
  return {
    blocksDeployment: spec.blockDeployment,
    deploymentTimeoutMs: timeoutMs ?? DEFAULT_TIMEOUT_MS,
    discoveryMs: Math.min(discoverySeconds, LONGEST_DISCOVERY_SECONDS) * 1000,
    problem:
      chosen && timeoutMs === undefined
        ? notADuration(formatRef(chosen), "observabilityTimeout", spec.observabilityTimeout)
        : parsed?.problem?.message,
  };
}
