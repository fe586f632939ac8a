// Finds references to an object that is not in the files, but whose name is very like that of one which is.
// Any other missing object may well be in the cluster.
import { FLAG_KEYS } from "../../../functions/admission/inspect.ts";
import { parentId, parentRef, routeSchema, ruleNamesOf } from "../../../shared/api/gateway-api.ts";
import { CHECK_KEYS, CHECK_LISTS, keptnKey } from "../../../shared/api/keptn/keys.ts";
import { isClusterScoped, kinds } from "../../../shared/api/kinds.ts";
import { formatRef, type KubeObject, nameOf } from "../../../shared/api/object.ts";
import { fieldWarning, type Problem } from "../../../shared/api/problem.ts";
import { groupBy, indexBy, splitList } from "../../../shared/util/collections.ts";
import type { FieldPath } from "../../../shared/util/format.ts";
import { fieldAt, listAt } from "../../../shared/util/json.ts";
import { didYouMean, likeliest, nearest } from "../../../shared/util/spelling.ts";
import { valuesAt } from "../fields.ts";

interface Reference {
  field: FieldPath;
  kind: string;
  name: string;
  /** Undefined if the object may be in any namespace, or in none. */
  namespace?: string;
  sectionName?: string;
}

interface ReferenceTypo {
  problem: Problem;
  /** The printed reference of the object that does not exist. */
  missing?: string;
}

/** With more objects of one kind, comparing each missing name with all of them would take minutes. */
const MOST_COMPARISONS = 200_000;

const definitionKindOf = (list: string): string =>
  /tasks$/i.test(list) ? kinds.KeptnTaskDefinition.kind : kinds.KeptnEvaluationDefinition.kind;

/** Fields that hold a bare name, by the kinds that have them. */
const NAME_FIELDS: [holders: RegExp, field: string, kind: string][] = [
  [/./, "metadata.namespace", kinds.Namespace.kind],
  [/^Gateway$/, "spec.gatewayClassName", kinds.GatewayClass.kind],
  [/^Limitador$/, "spec.storage.*.configSecretRef.name", kinds.Secret.kind],
  [/^Kuadrant$/, "spec.limitador.storage.*.configSecretRef.name", kinds.Secret.kind],
  [/^KeptnTaskDefinition$/, "spec.*.functionRef.name", kinds.KeptnTaskDefinition.kind],
  [/^KeptnTaskDefinition$/, "spec.*.configMapRef.name", kinds.ConfigMap.kind],
  [/^KeptnEvaluationDefinition$/, "spec.objectives.*.keptnMetricRef.name", kinds.KeptnMetric.kind],
  [/^Flagd$/, "spec.featureFlagSource", kinds.FeatureFlagSource.kind],
  [/^KeptnMetric$/, "spec.provider.name", kinds.KeptnMetricsProvider.kind],
  ...[...CHECK_LISTS, "promotionTasks"].map((list): [RegExp, string, string] => [
    /^KeptnApp(Context)?$/,
    `spec.${list}.*`,
    definitionKindOf(list),
  ]),
];

/** Annotations and labels that hold a list of names. */
const NAME_KEYS = new Map([
  ...Object.values(CHECK_KEYS).map((key) => [keptnKey(key), definitionKindOf(key)] as const),
  [keptnKey("app"), kinds.KeptnAppContext.kind],
  [FLAG_KEYS.inProcess, kinds.InProcessConfiguration.kind],
  [FLAG_KEYS.sidecar, kinds.FeatureFlagSource.kind],
]);

export function referenceTypos(objects: KubeObject[]): ReferenceTypo[] {
  const byKind = groupBy(objects, ({ kind }) => kind);
  const byId = indexBy(objects, formatRef);
  const namesakes = groupBy(objects, ({ kind, metadata }) => `${kind} ${metadata.name}`);
  const meanings = new Map<string, KubeObject | undefined>();
  let comparisons = 0;
  const meantBy = (id: string, { kind, name, namespace }: Reference): KubeObject | undefined => {
    if (meanings.has(id) || comparisons > MOST_COMPARISONS) return meanings.get(id);
    const candidates = byKind.get(kind) ?? [];
    comparisons += candidates.length;
    const isReachable = ({ metadata }: KubeObject): boolean => (namespace ?? metadata.namespace) === metadata.namespace;
    // Names such as `gw1` and `gw2`, or `team-a` and `team-b`, are siblings. So are `internal` and `external`, two edits apart.
    const unnumbered = (text: string): string => text.replace(/\d+|(?<=-)[a-z]$/g, "0");
    const others = candidates.filter(
      (one) =>
        isReachable(one) &&
        areLongEnough(name, one.metadata.name) &&
        unnumbered(one.metadata.name) !== unnumbered(name),
    );
    const meant = nearest(
      name,
      others.map(({ metadata }) => metadata.name),
      1,
    );
    meanings.set(
      id,
      others.find(({ metadata }) => metadata.name === meant),
    );
    return meanings.get(id);
  };

  return objects.flatMap((object) =>
    referencesOf(object).flatMap((reference): ReferenceTypo | [] => {
      const { field, kind, name, namespace } = reference;
      const id = formatRef({ kind, metadata: { namespace, name } });
      const alike = namesakes.get(`${kind} ${name}`) ?? [];
      const found = namespace ? byId.get(id) : alike[0];
      if (found) return sectionTypo(object, reference, found) ?? [];
      const meant = meantBy(id, reference) ?? misplaced(object, reference, alike, namesakes);
      if (!meant) return [];
      const text = didYouMean(`${id} is not in the files`, meant.kind === kind ? nameOf(meant) : formatRef(meant));
      return { problem: fieldWarning(object, field, "NotFound", text), missing: id };
    }),
  );
}

/** Short names such as `api` and `app` are one edit apart by chance, which `toy` and `toys` are not. */
function areLongEnough(left: string, right: string): boolean {
  return Math.max(left.length, right.length) >= (left.length === right.length ? 5 : 4);
}

/** The object of that very name which the reference misses by its namespace, or by its kind. */
function misplaced(
  holder: KubeObject,
  reference: Reference,
  alike: KubeObject[],
  namesakes: Map<string, KubeObject[]>,
): KubeObject | undefined {
  const { field, kind, name, namespace = "" } = reference;
  const isHere = ({ metadata }: KubeObject): boolean => metadata.namespace === namespace;
  const twin = { HTTPRoute: "GRPCRoute", GRPCRoute: "HTTPRoute", Issuer: "ClusterIssuer" }[kind];
  const ofOtherKind = namesakes.get(`${twin} ${name}`)?.find((one) => isHere(one) || !one.metadata.namespace);
  // A reference that names a namespace of its own may well mean another object of the same name.
  const isDefaulted = namespace === holder.metadata.namespace && field.includes("spec");
  const isMisspelt = (known = ""): boolean =>
    areLongEnough(namespace, known) && nearest(namespace, [known], 1) !== undefined;
  return ofOtherKind ?? alike.find(({ metadata }) => isDefaulted || isMisspelt(metadata.namespace));
}

function sectionTypo(
  holder: KubeObject,
  { field, sectionName }: Reference,
  target: KubeObject,
): ReferenceTypo | undefined {
  if (sectionName === undefined) return undefined;
  const rules = routeSchema.transform(ruleNamesOf).safeParse(target).data;
  const sections =
    rules ?? listAt(target, ["spec", "listeners"]).map((listener) => String(fieldAt(listener, ["name"])));
  if (sections.includes(sectionName)) return undefined;
  const text = `${formatRef(target)} has no ${rules ? "rule" : "listener"} ${sectionName}, only ${sections.join(", ")}`;
  const at = [...field.slice(0, -1), "sectionName"];
  return { problem: fieldWarning(holder, at, "NotFound", didYouMean(text, likeliest(sectionName, sections))) };
}

function referencesOf(object: KubeObject): Reference[] {
  const bare = NAME_FIELDS.filter(([holders]) => holders.test(object.kind)).flatMap(([, pattern, kind]) =>
    valuesAt(object, pattern).flatMap(({ field, value }) =>
      typeof value === "string" ? { field, kind, name: value } : [],
    ),
  );
  const keyed = ["metadata.*.*", "spec.template.metadata.*.*"].flatMap((pattern) =>
    valuesAt(object, pattern).flatMap(({ field, value }) => {
      const kind = NAME_KEYS.get(String(field.at(-1)));
      return kind ? splitList(String(value)).map((item) => ({ field, kind, name: item.replace(/.*\//, "") })) : [];
    }),
  );
  return [...bare, ...keyed, ...objectReferencesOf(object)];
}

function objectReferencesOf(object: KubeObject): Reference[] {
  const patterns = ["spec.parentRefs.*", "spec.parentRef", "spec.targetRef", "spec.issuerRef"];
  return patterns
    .flatMap((pattern) => valuesAt(object, pattern))
    .flatMap(({ field, value }) => {
      const ref = parentRef.safeParse(value).data;
      const isParent = String(field[1]).startsWith("parent");
      if (!ref || (isParent && !parentId(ref, undefined))) return [];
      const { kind = isParent ? kinds.Gateway.kind : kinds.Issuer.kind, name, sectionName } = ref;
      const namespace = isClusterScoped({ apiVersion: "", kind })
        ? undefined
        : (ref.namespace ?? object.metadata.namespace);
      return { field: [...field, "name"], kind, name, namespace, sectionName };
    });
}
