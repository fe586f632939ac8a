// What a change means besides the rules of gateways: the checks of workloads, and objects that are compared by their fields.

import { canonicalCel } from "../../functions/data-plane/inspect.ts";
import { type CheckChange, checkChanges, checksOf, type DeclaredCheck } from "../../functions/gates/inspect.ts";
import { CHECK_LISTS, GATED, OPT_IN } from "../../shared/api/keptn/keys.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { limitadorSpec } from "../../shared/api/kuadrant/limitador.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { indexBy, present } from "../../shared/util/collections.ts";
import { type Delta, deltasBetween, differingFields } from "../../shared/util/deltas.ts";
import { fieldAt, listAt, stringifyJson } from "../../shared/util/json.ts";
import type { Preview } from "../preview/preview.ts";

/** `name` says which part of the object it is. */
type FieldDifference = { subject: "field"; name: string } & Delta<unknown>;

export interface ObjectChange {
  /** The printed reference of a workload, or of another object. */
  workload: string;
  fate?: "added" | "removed";
  differences: (CheckChange | FieldDifference)[];
}

/** `version` is undefined if its pods are not gated. */
export type Release = { object: KubeObject; checks: DeclaredCheck[]; version?: string; images: string[] };

export async function releasesIn(preview: Preview): Promise<Map<string, Release>> {
  const releases = new Map<string, Release>();
  for (const [object, pod] of preview.pods) {
    const declared = pod.metadata.annotations?.[GATED] ? await checksOf(preview, pod) : undefined;
    const containers = ["initContainers", "containers"].flatMap((field) => listAt(pod.spec, [field]));
    const images = containers.map((container) => String(fieldAt(container, ["image"])));
    const version = declared && `${declared.version} of ${declared.workloadName}`;
    releases.set(formatRef(object), { object, checks: declared?.checks ?? [], version, images });
  }
  return releases;
}

export function workloadChanges(before: Map<string, Release>, after: Map<string, Release>): ObjectChange[] {
  const gone = [...before].flatMap(([name, release]) => (after.has(name) ? [] : release));
  const repositoriesOf = ({ images }: Release): string[] => images.map((image) => image.replace(/(:[^/]*|@.*)$/, ""));
  const renamed = new Set<Release | undefined>();
  const ofLater = [...after].map(([workload, is]): ObjectChange => {
    const isForebear = (one: Release): boolean =>
      one.object.metadata.namespace === is.object.metadata.namespace &&
      repositoriesOf(one).some((name) => repositoriesOf(is).includes(name));
    const was = before.get(workload) ?? gone.find(isForebear);
    renamed.add(was);
    const differences = [...checkChanges(was?.checks, is.checks), ...present([was && uncheckedImage(was, is)])];
    return { workload, fate: before.has(workload) ? undefined : "added", differences };
  });
  // A workload that no longer runs loses nothing.
  const ofGone = gone
    .filter((one) => !renamed.has(one))
    .map(
      ({ object, checks }): ObjectChange => ({
        workload: formatRef(object),
        fate: "removed",
        differences: checkChanges(checks).map((one) => ({ ...one, change: "changed" })),
      }),
    );
  return [...ofLater, ...ofGone];
}

/** The checks of a version run once, so its later pods start without them. */
function uncheckedImage(was: Release, is: Release): FieldDifference | undefined {
  const isNew = is.images.some((image) => !was.images.includes(image));
  if (!isNew || is.version !== was.version || is.checks.length === 0) return undefined;
  const name = `the checks of a new image, since the version stays ${is.version}`;
  return { subject: "field", change: "lost", name, before: was.images.join(", "), after: is.images.join(", ") };
}

/** What these decide may be used by workloads that are not in the files. */
const DEFINITION_KINDS = [
  kinds.KeptnTaskDefinition,
  kinds.KeptnEvaluationDefinition,
  kinds.KeptnMetric,
  kinds.KeptnMetricsProvider,
].map(({ kind }) => kind);

/** `explained` are the changes of the workloads, which need not be said twice. */
export function objectChanges(before: KubeObject[], after: KubeObject[], explained: ObjectChange[]): ObjectChange[] {
  const later = indexBy(after, formatRef);
  const checks = explained
    .flatMap(({ differences }) => differences)
    .flatMap((one) => (one.subject === "check" && one.before) || []);
  const said = stringifyJson(checks.map(({ definition, content }) => [definition, content]));
  return before.map((was) => {
    const is = later.get(formatRef(was));
    const isSaid = was.kind.startsWith("Keptn") && said.includes(JSON.stringify(was.metadata.name));
    return {
      workload: formatRef(was),
      fate: is ? undefined : "removed",
      differences: isSaid ? [] : fieldDifferences(was, is, checks.length > 0),
    };
  });
}

function fieldDifferences(was: KubeObject, is: KubeObject | undefined, workloadsSaySo: boolean): FieldDifference[] {
  const loss = (name: string, before: unknown, after: unknown): FieldDifference => ({
    subject: "field",
    change: "lost",
    name,
    before,
    after,
  });
  if (was.kind === kinds.Limitador.kind) return is ? limitItemDifferences(was, is) : [];
  if (DEFINITION_KINDS.includes(was.kind)) {
    const fields = is ? differingFields(was.spec, is.spec, ["spec"]) : [];
    return fields.map(({ field, before, after }) => ({ ...loss(field, before, after), isUncertain: true }));
  }
  if (workloadsSaySo) return [];
  if (was.kind === kinds.Namespace.kind) {
    const before = was.metadata.annotations?.[OPT_IN];
    const after = is?.metadata.annotations?.[OPT_IN];
    return is && before === "enabled" && after !== before ? [loss(OPT_IN, before, after)] : [];
  }
  if (was.kind === kinds.KeptnConfig.kind) {
    const blocks = (one: KubeObject | undefined): boolean => fieldAt(one?.spec, ["blockDeployment"]) !== false;
    return blocks(was) && !blocks(is) ? [loss("spec.blockDeployment", true, false)] : [];
  }
  const lists = was.kind === kinds.KeptnAppContext.kind ? CHECK_LISTS : [];
  return lists.flatMap((list) => {
    const before = listAt(was.spec, [list]);
    const after = listAt(is?.spec, [list]);
    return before.every((name) => after.includes(name)) ? [] : loss(`spec.${list}`, before, after);
  });
}

/** For a Limitador whose limits are written by hand. */
function limitItemDifferences(was: KubeObject, is: KubeObject): FieldDifference[] {
  const before = limitadorSpec.safeParse(was.spec).data?.limits ?? [];
  const after = limitadorSpec.safeParse(is.spec).data?.limits ?? [];
  const keyOf = ({ namespace, seconds, conditions, variables }: (typeof before)[number]): string =>
    stringifyJson([namespace, seconds, ...[conditions, variables].map((texts) => texts.map(canonicalCel).sort())]);
  return deltasBetween(before, after, keyOf, ({ max_value }) => max_value).map((delta) => ({
    subject: "field",
    name: `a limit of ${(delta.before ?? delta.after)?.namespace}`,
    ...delta,
  }));
}
