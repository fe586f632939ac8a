// Without a cluster, the files stand for the whole of one. This works out what that cluster holds, and its clock.

import { parentId, routeSchema } from "../../shared/api/gateway-api.ts";
import { type Kind, kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { fieldWarning } from "../../shared/api/problem.ts";
import type { Settings } from "../../shared/runtime/settings.ts";
import { present } from "../../shared/util/collections.ts";
import type { Findings } from "../manifests/findings.ts";
import { referenceTypos } from "../manifests/typos/references.ts";
import { withAssumptions } from "./assumptions.ts";
import { AUTHORINO_KINDS } from "./controllers.ts";

/** Files are planned at a fixed time, so that the same files always give the same output. */
const EPOCH = Date.parse("2000-01-01T00:00:00Z");

export interface FileSet {
  /** The user's objects. */
  objects: KubeObject[];
  /** The user's objects and the assumed ones. */
  applied: KubeObject[];
}

/** The `given` objects take the place of the `earlier` ones, as when a new commit is synced. */
export function replaceFiles(earlier: FileSet, given: KubeObject[], settings: Settings, findings: Findings): FileSet {
  const ids = new Set(given.map(formatRef));
  const gone = earlier.objects.filter((object) => !ids.has(formatRef(object)));
  // An object stays as it was if the API server refuses its new version.
  const kept = gone.filter((object) => findings.refused.includes(formatRef(object)));
  const objects = [...given, ...kept];
  const typos = referenceTypos(objects);
  for (const { problem } of typos) findings.report(problem);
  const deleted = new Set(gone.filter((object) => !kept.includes(object)).map(formatRef));
  for (const route of deleted.size > 0 ? objects : []) {
    for (const [index, ref] of (routeSchema.safeParse(route).data?.spec.parentRefs ?? []).entries()) {
      const parent = parentId(ref, route.metadata.namespace) ?? "";
      if (deleted.has(parent))
        findings.report(fieldWarning(route, ["spec", "parentRefs", index], "NotFound", `${parent} is removed`));
    }
  }
  const absent = new Set([...gone.map(formatRef), ...present(typos.map(({ missing }) => missing))]);
  return { objects, applied: withAssumptions(objects, absent, settings, findings) };
}

/** A second after every object's creation and after `lastRun`, so that a new object is the youngest. */
export function timeOfApply({ objects }: FileSet, lastRun: Date | undefined): Date {
  const times = objects.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? "") + 1000 || 0);
  return new Date(times.reduce((latest, time) => Math.max(latest, time), lastRun ? lastRun.getTime() + 1000 : EPOCH));
}

/** Files that use no auth get no Authorino. */
export function kindsNotInstalled(objects: KubeObject[]): Kind[] {
  return objects.some(({ kind }) => kind.startsWith("Auth") || kind === kinds.OIDCPolicy.kind) ? [] : AUTHORINO_KINDS;
}
