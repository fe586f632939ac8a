import { keptnConfig } from "../../shared/api/keptn/versions.ts";
import { ageKey, isTerminating, type KubeObject } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import type { Steps } from "../../shared/engine/steps.ts";
import { sortBy } from "../../shared/util/collections.ts";
import { durationMs } from "../../shared/util/duration.ts";
import { notADuration } from "./reports.ts";
import type { NamespaceState } from "./state.ts";

const DEFAULT_TIMEOUT_MS = 300_000;
const LONGEST_DISCOVERY_SECONDS = 2 ** 31;

interface Config {
  blocksDeployment: boolean;
  deploymentTimeoutMs: number;
  discoveryMs: number;
  /** Set if a default is used because the KeptnConfig is invalid. */
  problem?: Problem;
}

/** Uses the platform's newest KeptnConfig, or else that of the namespace itself. No team's applies to another team. */
export function* readConfig(state: NamespaceState): Steps<Config> {
  const everywhere = { kind: keptnConfig.kind, namespace: undefined };
  yield* state.load(everywhere);
  const configs = sortBy(state.list(everywhere), ageKey).filter((config) => !isTerminating(config));
  const newestIn = (namespace: string): KubeObject | undefined =>
    configs.findLast(({ metadata }) => metadata.namespace === namespace);
  const chosen = [...state.sharedNamespaces, state.namespace].map(newestIn).find(Boolean);
  const parsed = chosen && state.parse(keptnConfig, chosen);
  const spec = parsed?.value?.spec ?? keptnConfig.spec.parse({});
  const { observabilityTimeout: timeout } = spec;
  const timeoutMs = durationMs(timeout);
  const discoverySeconds = Math.max(0, Number(spec.keptnAppCreationRequestTimeoutSeconds));
  return {
    blocksDeployment: spec.blockDeployment,
    deploymentTimeoutMs: timeoutMs ?? DEFAULT_TIMEOUT_MS,
    discoveryMs: Math.min(discoverySeconds, LONGEST_DISCOVERY_SECONDS) * 1000,
    problem:
      chosen && timeoutMs === undefined ? notADuration(chosen, "observabilityTimeout", timeout) : parsed?.problem,
  };
}
