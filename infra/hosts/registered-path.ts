// The API server shows a webhook no credentials. But only those who may read its registration know the path that it calls.

import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../shared/api/kinds.ts";
import { type KubeObject, refTo } from "../../shared/api/object.ts";
import type { Reader } from "../../shared/kube/client.ts";
import { sameSecret } from "../../shared/util/hash.ts";
import { fieldAt, listAt } from "../../shared/util/json.ts";

const KEPT_MS = 5000;
/** An unknown path may have just been registered. Callers who guess cause one read in this time. */
const REREAD_MS = 200;

export function registeredPathsOf(registration: KubeObject | undefined): string[] {
  return listAt(registration, ["webhooks"]).map((webhook) =>
    String(fieldAt(webhook, ["clientConfig", "service", "path"]) || "/"),
  );
}

/** The function that it returns says whether this MutatingWebhookConfiguration has a path. */
export function registeredPathTest(reader: Reader, name: string): (path: string) => Promise<boolean> {
  let last = { paths: Promise.resolve<string[]>([]), at: Number.NEGATIVE_INFINITY };
  const has = async (path: string, readSince: number): Promise<boolean> => {
    if (last.at < readSince) {
      const paths = reader.get(refTo(kinds.MutatingWebhookConfiguration, undefined, name)).then(registeredPathsOf);
      last = { paths, at: performance.now() };
    }
    return (await last.paths).some((registered) => sameSecret(registered, path));
  };

  return async (path) => {
    const now = performance.now();
    if (await has(path, now - KEPT_MS).catch(() => false)) return true;
    await sleep(REREAD_MS);
    return has(path, now);
  };
}
