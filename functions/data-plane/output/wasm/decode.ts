// A stored configuration of the module as the model, whoever wrote it. It only names its limits and AuthConfigs, so the
// rates and the auth rules are left empty here.
import { present, unique } from "../../../../shared/util/collections.ts";
import { fieldAt, listAt } from "../../../../shared/util/json.ts";
import { allRulesOf, isClosed } from "../../model/config.ts";
import { decodeLegacy, describeIfForeign } from "./legacy.ts";
import { readRecord } from "./record.ts";
import type { DecodedWasm } from "./types.ts";

export function decodeWasm(json: unknown): DecodedWasm {
  const sets = listAt(json, ["actionSets"]);
  const record = readRecord(sets);
  if (!record) return decodeLegacy(json);
  const { config, isIntact } = record;
  const protections = allRulesOf(config).map(({ protection }) => protection);
  // Sluice's own actions are typed, and name no policy.
  const added = sets
    .flatMap((set) => listAt(set, ["actions"]))
    .filter((action) => !fieldAt(action, ["type"]) || fieldAt(action, ["sources"]));
  return {
    config,
    scopes: unique(present(protections.map((one) => !isClosed(one) && one.auth?.name))),
    foreignContent: added.map(describeIfForeign).find(Boolean),
    format: isIntact ? "own" : "altered",
  };
}
