// The filter that stands in for the module on a listener from which Envoy Gateway has left it out.
import type { JsonRecord } from "../../../../shared/util/json.ts";
import { type Protection, type RuleConfig, rulesBy } from "../../model/config.ts";
import { FOR_HOST, hostTable, luaFilter } from "./lua.ts";

const ON_REQUEST = String.raw`function envoy_on_request(handle)
  if for_host(CLOSED, handle:headers():get(":authority") or "") then
    handle:respond({ [":status"] = "503" }, "The gateway cannot apply this host's policies.\n")
  end
end
`;

/** It refuses all requests for the hostnames that have a rule which `needsModule`. */
export function noModuleFilter(rules: RuleConfig[], needsModule: (protection: Protection) => boolean): JsonRecord {
  const closed = Array.from(
    rulesBy(rules, ({ hostnames }) => hostnames),
    ([hostname, own]): [string, string] => [hostname, String(own.some(({ protection }) => needsModule(protection)))],
  );
  const table = `local CLOSED = ${hostTable(new Map(closed), "false")}`;
  return luaFilter("sluice.no-module", [table, FOR_HOST, ON_REQUEST].join("\n\n"));
}
