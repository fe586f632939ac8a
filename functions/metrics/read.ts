import * as z from "zod";
import { keptnMetric, type Metric } from "../../shared/api/keptn/metrics.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { refTo, splitQualifiedName } from "../../shared/api/object.ts";
import { parseAs } from "../../shared/api/parse.ts";
import type { Reader } from "../../shared/kube/client.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { queryOf, type Reading, readingOf } from "./prometheus.ts";
import { allowedAddresses, apiServerAddresses, type Resolver, resolveHost } from "./read-addresses.ts";
import { askServer, type Credentials, withinTimeout } from "./read-server.ts";
import type { Snapshot } from "./reconcile.ts";
import { dueAt } from "./schedule.ts";
import { type Server, serverOf } from "./servers.ts";

const decoded = z.base64().transform((text) => Buffer.from(text, "base64").toString());
const credentialsSecret = z.object({ data: z.object({ user: decoded, password: decoded }) });

/** Queries the server too, if a fetch is due. */
export async function readMetric(
  reader: Reader,
  key: string,
  now: Date,
  settings: Settings,
  resolve: Resolver = resolveHost,
): Promise<Snapshot> {
  const { namespace, name } = splitQualifiedName(key);
  const object = await reader.get(refTo(kinds.KeptnMetric, namespace, name));
  const metric = object && parseAs(object, keptnMetric);
  const providerName = metric?.value?.spec.provider.name ?? "";
  const provider = await reader.get(refTo(kinds.KeptnMetricsProvider, namespace, providerName));
  const server = provider && serverOf(provider, settings);
  if (metric?.value && server?.value && dueAt(metric.value, provider) <= now) {
    const reading = await fetchReading(reader, metric.value, server.value, resolve);
    return { object, metric, provider, server, fetched: { ...reading, at: new Date() } };
  }
  return { object, metric, provider, server, analysis: await reader.get(refTo(kinds.Analysis, namespace, name)) };
}

/** A failure of the API server is thrown, and any other becomes the reading's error. */
async function fetchReading(reader: Reader, metric: Metric, server: Server, resolve: Resolver): Promise<Reading> {
  const { secretName } = server;
  const secret = secretName && (await reader.get(refTo(kinds.Secret, metric.object.metadata.namespace, secretName)));
  const credentials: Credentials | undefined = credentialsSecret.safeParse(secret).data?.data;
  if (secretName && !secret) return { error: `secrets "${secretName}" not found` };
  if (secretName && !credentials) return { error: "secret key does not contain user and password" };

  const apiServer = await apiServerAddresses(reader);
  const now = new Date();
  const { value: reply, problem } = await withinTimeout(async (signal) => {
    const addresses = allowedAddresses(server, await resolve(server.url.hostname), apiServer);
    return askServer({ server, addresses, credentials, signal }, queryOf(metric.spec, now));
  });
  return reply ? readingOf(metric.spec, reply, now) : { error: problem };
}
