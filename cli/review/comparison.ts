// What going from one set of files to another means. In each environment, the new files are applied to a cluster in memory
// that has settled on the old ones, so last good limits and the ages of policies count as they would on a real one.

import { basename } from "node:path";
import { compare, compareUnattached, type Decisions, OVERRIDDEN } from "../../functions/data-plane/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { namedTarget, objectNode } from "../../shared/gateway-api/attachment.ts";
import { NO_ATTACHED_ROUTES, NO_ROUTES } from "../../shared/gateway-api/policy-status.ts";
import { isPaused, PAUSED, pauseProblem } from "../../shared/kuadrant/pause.ts";
import { groupBy, indexBy, sameItems, sortBy, sumOf } from "../../shared/util/collections.ts";
import { fieldAt, sameJson, withField } from "../../shared/util/json.ts";
import type { Finding } from "../manifests/findings.ts";
import { objectsIn } from "../manifests/intake.ts";
import type { ReadOptions } from "../manifests/sources.ts";
import { Preview } from "../preview/preview.ts";
import { review, reviewRemovals } from "../preview/review.ts";
import { applyAcceptances } from "./acceptances.ts";
import type { Changes, Comparison } from "./changes.ts";
import { type Environment, environmentsOf, type ParsedSource } from "./environments.ts";
import { objectChanges, releasesIn, workloadChanges } from "./objects.ts";
import { readSides } from "./sides.ts";

/** Called for the old side of an environment once it has settled, and then for the new side. */
export type Observer = (environment: string | undefined, preview: Preview, decisions: Decisions) => Promise<void>;

export async function compareFiles(
  oldPaths: string[],
  newPaths: string[],
  options: ReadOptions,
  observe?: Observer,
): Promise<Comparison> {
  const { before, after, unread, config } = await readSides(oldPaths, newPaths, options);
  if (
    unread.length === 0 &&
    ![...before, ...after].some(({ entries }) => entries.some(({ value }) => fieldAt(value, ["kind"])))
  )
    throw new Error(`there is nothing that Sluice reads in ${[...newPaths, ...oldPaths].join(" or ")}`);
  const textsOf = (sources: ParsedSource[]): string[] => sources.map(({ text }) => text);
  const all: Changes[] = [];
  for (const environment of environmentsOf(before, after, options.namespace)) {
    if (!sameItems(textsOf(environment.before), textsOf(environment.after)))
      all.push(await compareIn(environment, options.namespace, observe));
  }
  const distinct = (findings: Finding[]): Finding[] => [...indexBy(findings, (one) => JSON.stringify(one)).values()];
  const changes = {
    rules: all.flatMap(({ rules }) => rules),
    workloads: all.flatMap(({ workloads }) => workloads),
    unread: distinct([...unread, ...all.flatMap((one) => one.unread)]),
    findings: distinct(all.flatMap(({ findings }) => findings)),
    knownFindings: sumOf(all, ({ knownFindings }) => knownFindings),
  };
  return applyAcceptances(changes, config);
}

async function compareIn(
  { name: environment, ...sides }: Environment,
  namespace: string,
  observe?: Observer,
): Promise<Changes> {
  const preview = new Preview(undefined);
  const settleOn = async (sources: ParsedSource[]) => {
    preview.startOver();
    const earlier = new Set(preview.objects.map(formatRef));
    const given = objectsIn(
      sources.flatMap(({ entries }) => entries),
      namespace,
      preview.findings,
    );
    // A pause only puts a change off.
    for (const object of given.filter(isPaused)) preview.findings.report(pauseProblem(object));
    await preview.apply(
      given.map((one) => (isPaused(one) ? withField(one, ["metadata", "annotations", PAUSED], "false") : one)),
    );
    await preview.run();
    const decisions = await preview.decisions();
    const known = new Set([...earlier, ...given.map(formatRef)]);
    const byId = indexBy(given, formatRef);
    await review(preview, decisions, (problem) => !mayBeInOtherFiles(problem, known, byId));
    reviewRemovals(preview);
    await observe?.(environment, preview, decisions);
    const { objects, findings } = preview;
    const faults = findings.inOrder().filter((one) => one.severity !== "note" && !isRepeatAmongBuilds(one));
    return { decisions, objects, faults, unreadable: findings.unreadable, releases: await releasesIn(preview) };
  };
  const before = await settleOn(sides.before);
  const after = await settleOn(sides.after);

  const remaining = new Set(after.objects.map(formatRef));
  const deleted = new Set(before.objects.map(formatRef).filter((id) => !remaining.has(id)));
  const rules = [
    ...compare(before.decisions, after.decisions),
    ...compareUnattached(before.decisions, after.decisions, deleted),
  ];
  const ofWorkloads = workloadChanges(before.releases, after.releases);
  const workloads = [...ofWorkloads, ...objectChanges(before.objects, after.objects, ofWorkloads)].filter(
    ({ differences }) => differences.length > 0,
  );
  // The cluster may well hold an object that Sluice cannot read, such as one of an older version.
  const unread = [...before.unreadable].flatMap(([id, was]): Finding | [] => {
    const is = after.unreadable.get(id);
    if (remaining.has(id) || sameJson(was.value, is?.value)) return [];
    const { file, lineOf } = (is ?? was).origin;
    return {
      severity: "error",
      file,
      line: lineOf([]),
      message: `${id} is ${is ? "changed" : "removed"}, and cannot be read`,
    };
  });
  const findings = newFindings(before.faults, after.faults);
  return {
    rules: rules.map((one) => ({ ...one, environment })),
    workloads: sortBy(workloads, ({ workload }) => workload).map((one) => ({ ...one, environment })),
    unread,
    findings,
    knownFindings: after.faults.length - findings.length,
  };
}

/** A policy without its target or its routes is compared for any route that could attach, so it is no slip. */
function mayBeInOtherFiles(
  { object, code, message }: Problem,
  known: Set<string>,
  objects: Map<string, KubeObject>,
): boolean {
  const policy = objects.get(formatRef(object));
  const target = (policy && namedTarget(policy)) ?? "";
  if (code === "TargetNotFound") return !known.has(objectNode(target));
  if (code === OVERRIDDEN) return target.startsWith(`${kinds.Gateway.kind} `);
  return message.endsWith(NO_ROUTES) || message.endsWith(NO_ATTACHED_ROUTES);
}

/** Builds that repeat an object which matters are in separate environments, so this is about one that does not. */
function isRepeatAmongBuilds({ line, message }: Finding): boolean {
  return line === undefined && message.includes(": replaces the one at ");
}

/** Each old finding excuses one new finding of the same text: if possible one in a file of the same name. */
function newFindings(before: Finding[], after: Finding[]): Finding[] {
  // A message can name another place in the files, which has moved to another folder.
  const textOf = ({ severity, message }: Finding): string => `${severity} ${message.replace(/ at \S+$/, "")}`;
  const placeOf = (finding: Finding): string => `${basename(finding.file ?? "")} ${textOf(finding)}`;
  const inPlace = groupBy(before, placeOf);
  const others = after.filter((finding) => !inPlace.get(placeOf(finding))?.pop());
  const elsewhere = groupBy([...inPlace.values()].flat(), textOf);
  return others.filter((finding) => !elsewhere.get(textOf(finding))?.pop());
}
