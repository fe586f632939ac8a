// One repository often describes several clusters. Sources that define the same object cannot go to the same one, so the
// folders at which their paths part, such as `prod` and `staging`, name environments. Every other source goes to all.

import { formatRef, objectSchema } from "../../shared/api/object.ts";
import { namedTarget } from "../../shared/gateway-api/attachment.ts";
import { isShadow } from "../../shared/kuadrant/mode.ts";
import { groupBy, indexBy, present, unique } from "../../shared/util/collections.ts";
import { stringifyJson } from "../../shared/util/json.ts";
import type { Entry } from "../manifests/documents.ts";
import { isNamedAsPatch } from "../manifests/intake.ts";
import type { ManifestSource } from "../manifests/sources.ts";
import { asksForChecks } from "../preview/pods.ts";
import { isPolicyKind } from "../preview/policies.ts";

export type ParsedSource = ManifestSource & { entries: Entry[] };

/** The name is undefined if there is only one. */
export type Environment = { name?: string; before: ParsedSource[]; after: ParsedSource[] };

/** A source as it was and as it is. `claims` has, for each side, what it defines. */
type Unit = { path: string; sides: (ParsedSource | undefined)[]; claims: Map<string, unknown>[]; rivals: Set<Unit> };

/** Several teams may each bring an equal copy of these. */
const SHARED_KINDS = /^(Gateway|GatewayClass|X?ListenerSet|Namespace|Kuadrant|Limitador|Keptn\w+)$/;

export function environmentsOf(before: ParsedSource[], after: ParsedSource[], namespace: string): Environment[] {
  return [false, true].flatMap((isUnlisted) => {
    const sides = [before, after].map((all) =>
      indexBy(
        all.filter((one) => Boolean(one.isUnlisted) === isUnlisted),
        ({ path }) => path,
      ),
    );
    const units = unique(sides.flatMap((side) => [...side.keys()])).map((path): Unit => {
      const own = sides.map((side) => side.get(path));
      return { path, sides: own, claims: own.map((source) => claimsOf(source, namespace)), rivals: new Set() };
    });
    return groupsOf(units).map(({ name, members }) => ({
      name: isUnlisted ? present(["files that no kustomization lists", name]).join(": ") : name,
      before: present(members.map(({ sides }) => sides[0])),
      after: present(members.map(({ sides }) => sides[1])),
    }));
  });
}

function claimsOf(source: ParsedSource | undefined, namespace: string): Map<string, unknown> {
  const claims = new Map<string, unknown>(source?.chart === undefined ? [] : [[`Chart ${source.chart}`, source.path]]);
  // A fragment is no second definition.
  if (!source || (!source.isBuilt && isNamedAsPatch(source.name))) return claims;
  for (const { value } of source.entries) {
    const { data: object } = objectSchema.safeParse(value);
    if (!object) continue;
    const placed = { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace ?? namespace } };
    const isPolicy = isPolicyKind(object);
    if (SHARED_KINDS.test(object.kind)) claims.set(formatRef(placed), stringifyJson(value));
    else if (isPolicy || /^(HTTP|GRPC)Route$/.test(object.kind) || asksForChecks(object))
      claims.set(formatRef(placed), source.path);
    // Overlays often put one base in several namespaces. Together, one's route would take all of the other's requests.
    if (source.isBuilt && object.kind.endsWith("Route"))
      claims.set(`${object.metadata.name} ${stringifyJson(object.spec)}`, source.path);
    // One build's policy would hide another's on the same target.
    const target = isPolicy && source.isBuilt && !isShadow(object) && namedTarget(placed);
    if (target) claims.set(`${object.kind} on ${target}`, source.path);
  }
  return claims;
}

function groupsOf(units: Unit[]): { name?: string; members: Unit[] }[] {
  const labels = new Set<string>();
  const claimed = units.flatMap((unit) =>
    unit.claims.flatMap((claims, side) => [...claims.keys()].map((id) => ({ unit, id, side }))),
  );
  for (const same of groupBy(claimed, ({ id, side }) => `${side} ${id}`).values()) {
    for (const { unit, id } of same) {
      const differs = (other: Unit): boolean =>
        unit.claims.some((claims, side) => claims.get(id) !== other.claims[side]?.get(id));
      for (const { unit: other } of same.filter((one) => differs(one.unit))) {
        unit.rivals.add(other);
        const theirs = stepsOf(other);
        labels.add(stepsOf(unit).find((step, index) => step !== theirs[index]) ?? "");
      }
    }
  }

  const tagsOf = (unit: Unit): string[] => unique(stepsOf(unit).filter((step) => labels.has(step)));
  const tags = new Map(units.map((unit) => [unit, tagsOf(unit)]));
  const placed = new Set<Unit>();
  const groups: { name?: string; members: Unit[] }[] = [];
  // The most specific go first, and take the more general ones along.
  for (const seed of units.toSorted((left, right) => tagsOf(right).length - tagsOf(left).length)) {
    if (placed.has(seed)) continue;
    const renamed = units.filter((other) => isRenamed(seed, other) || isRenamed(other, seed)).slice(0, 1);
    const own = unique([seed, ...renamed].flatMap(tagsOf));
    const members = new Set<Unit>();
    for (const unit of [seed, ...renamed, ...units.filter((one) => tags.get(one)?.every((tag) => own.includes(tag)))])
      if (![...unit.rivals].some((rival) => members.has(rival))) members.add(unit);
    for (const unit of members) placed.add(unit);
    groups.push({ name: own.join("/") || undefined, members: units.filter((unit) => members.has(unit)) });
  }
  return groups;
}

/** `values-prod.yaml`, `prod.yaml` and `prod/` all mean `prod`. */
function stepsOf({ path }: Unit): string[] {
  return path
    .split("/")
    .map((step) =>
      step.replace(/^(Chart|kustomization)\.ya?ml$/i, "default").replace(/^values[-._](?=.+\.)|\.(ya?ml|json)$/g, ""),
    );
}

/** Whether the change takes one source away, and brings another with some of its objects. */
function isRenamed(gone: Unit, added: Unit): boolean {
  const was = gone.claims[0];
  const is = added.claims[1];
  return !gone.sides[1] && !added.sides[0] && [...(was?.keys() ?? [])].some((id) => is?.has(id));
}
