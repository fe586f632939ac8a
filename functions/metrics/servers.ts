// Which providers Sluice may query, as far as their specs tell. `read-addresses.ts` checks where a name leads.
import { keptnMetricsProvider } from "../../shared/api/keptn/metrics.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { type Parsed, parseAs } from "../../shared/api/parse.ts";
import { newProblem } from "../../shared/api/problem.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { matchesOrigin, type OriginPattern } from "../../shared/util/origins.ts";

export const SETTING = "SLUICE_METRICS_TARGETS";

const SUPPORTED_TYPES = ["prometheus", "thanos", "cortex"];

export interface Server {
  url: URL;
  secretName: string | undefined;
  skipsTlsVerify: boolean;
  targets: OriginPattern[];
}

export function serverOf(object: KubeObject, settings: Settings): Parsed<Server> {
  const { value: provider, problem } = parseAs(object, keptnMetricsProvider);
  if (!provider) return { problem };
  const refused = (field: string, message: string): Parsed<Server> => ({
    problem: newProblem(object, "ProviderUnusable", message, { field: ["spec", field] }),
  });
  // Before `v1alpha3` a provider had no type, and was named after one.
  const { type = provider.name, targetServer, secretKeyRef, insecureSkipTlsVerify } = provider.spec;
  if (!SUPPORTED_TYPES.includes(type)) return refused("type", `provider ${type} not supported`);

  const url = URL.canParse(targetServer) ? new URL(targetServer) : undefined;
  // The URL is not quoted, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol) || /[?#]/.test(url.href) || url.username || url.password) {
    return refused("targetServer", "targetServer must be an http or https URL with no user, query or fragment");
  }
  const targets = settings.SLUICE_METRICS_TARGETS ?? serviceNames(settings);
  if (!targets.some((target) => matchesOrigin(target, url))) {
    const hint = settings.SLUICE_METRICS_TARGETS
      ? ""
      : ", which allows only names such as NAME.NAMESPACE.svc unless it is set";
    return refused("targetServer", `${url.origin} is not in ${SETTING}${hint}`);
  }
  const secretName = secretKeyRef?.name || undefined;
  if (secretName && !isListedExactly(targets, url)) {
    return refused("secretKeyRef", `a Secret is sent to ${url.origin} only if ${SETTING} lists that very origin`);
  }
  return { value: { url, secretName, skipsTlsVerify: insecureSkipTlsVerify, targets } };
}

export function isListedExactly(targets: OriginPattern[], url: URL): boolean {
  return targets.some((target) => !target.isWildcard && target.protocol && matchesOrigin(target, url));
}

function serviceNames({ SLUICE_CLUSTER_DOMAIN: domain }: Settings): OriginPattern[] {
  return ["svc", `svc.${domain}`].map((hostname) => ({ isWildcard: true, hostname }));
}
