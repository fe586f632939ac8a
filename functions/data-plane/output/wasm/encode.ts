// The model as the module's action sets.
import { unique } from "../../../../shared/util/collections.ts";
import { SERVER_NAME } from "../../expressions/attributes.ts";
import { allRulesOf, type GatewayConfig } from "../../model/config.ts";
import { actionsOf, denial, NO_RULE } from "./actions.ts";
import { meetsAny } from "./choice.ts";
import { compileLabels } from "./labels.ts";
import { asRecord, recordName } from "./record.ts";
import { packRules } from "./sets.ts";
import type { Action, ActionSet } from "./types.ts";

/** Without the request filter, the module and Envoy could read such a host differently. */
const HAS_ODD_HOST = `${SERVER_NAME}==null&&!request.host.matches('^[a-z0-9][a-z0-9.-]*(:[0-9]+)?$')`;

export type Encoder = (config: GatewayConfig) => ActionSet[];

/** The function that it returns remembers its last result. Most edits change only a count, which no action holds. */
export function newEncoder(): Encoder {
  let last: { record: string; sets: ActionSet[] } = { record: "", sets: [] };
  return (config) => {
    const record = JSON.stringify(asRecord(config));
    if (record !== last.record) last = { record, sets: actionSetsOf(config, record) };
    return last.sets;
  };
}

function actionSetsOf(config: GatewayConfig, record: string): ActionSet[] {
  const rules = allRulesOf(config);
  if (rules.length === 0) return [];
  const labels = compileLabels(config.labels);
  const { sets, closed } = packRules(rules);
  // This set has every hostname, which also keeps one without any other set from getting a wildcard's.
  const hostnames = unique(["*", ...rules.flatMap((rule) => rule.hostnames)]);
  const all = [
    actionSet("odd-hosts", hostnames, HAS_ODD_HOST, [denial("true", 400, "The host must be a name in lower case.")]),
    ...sets.map((set, index) =>
      actionSet(
        `rules-${index + 1}`,
        set.flatMap((host) => host.hostnames),
        meetsAny(set),
        actionsOf(set, labels),
      ),
    ),
    ...(closed.length > 0 ? [actionSet("closed", closed, "true", [denial("true", 403, NO_RULE)])] : []),
  ];
  return [...all, actionSet(recordName(record, all), [], "false", [])];
}

function actionSet(name: string, hostnames: string[], predicate: string, actions: Action[]): ActionSet {
  return { name, routeRuleConditions: { hostnames, predicates: predicate === "true" ? [] : [predicate] }, actions };
}
