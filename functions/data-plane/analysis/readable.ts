// A stored configuration of the module, for people to read.
import { sha256 } from "../../../shared/util/hash.ts";
import { fieldAt, type JsonRecord, listAt } from "../../../shared/util/json.ts";
import { allRulesOf } from "../model/config.ts";
import { asRecord, readRecord } from "../output/wasm/record.ts";

/** Has the rules in place of the actions that they were compiled to. The hash shows a change that is in those alone. */
export function withRulesShown(json: JsonRecord): JsonRecord {
  const sets = listAt(json, ["actionSets"]);
  const { config, isIntact } = readRecord(sets) ?? {};
  if (!config || !isIntact) return json;
  const { rules, fallbacks, protections, labels } = asRecord(config);
  const recorded = [...rules, ...fallbacks];
  const shown = allRulesOf(config).map(({ hostnames, match }, index) => ({
    hostnames,
    match: match.map(({ cel }) => cel),
    ...protections[recorded[index]?.protection ?? 0],
  }));
  const hash = sha256(sets.map((set) => fieldAt(set, ["name"])).join()).slice(0, 12);
  return { ...json, actionSets: { hash, labels, rules: shown } };
}
