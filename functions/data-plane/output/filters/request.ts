// The request filter runs before the module, and passes on as metadata what the module cannot see for itself.
import type { KubeObject } from "../../../../shared/api/object.ts";
import type { Router } from "../../../../shared/gateway-api/routing.ts";
import { groupBy, unique } from "../../../../shared/util/collections.ts";
import { fieldAt, type JsonRecord, listAt } from "../../../../shared/util/json.ts";
import { bodyKeyOf } from "../../expressions/for-module.ts";
import { mayReadBody, type RuleConfig } from "../../model/config.ts";
import { callCompiler } from "../wasm/calls.ts";
import { FOR_HOST, hostTable, IS_UTF8, JSON_AT, luaFilter, luaString, luaTable } from "./lua.ts";
import { TOKENS_HEADER } from "./tokens.ts";

const NAME = "sluice.host";

/** Whether this object, as Sluice 0.2 wrote it, has a filter that puts the host in lower case. */
export function lowersHosts({ spec }: KubeObject): boolean {
  const isIstios = (patch: unknown): boolean => fieldAt(patch, ["patch", "value", "name"]) === NAME;
  return listAt(spec, ["configPatches"]).some(isIstios) || listAt(spec, ["lua"]).length > 0;
}

/**
 * Envoy ignores the case of a host, and the module does not. The module also ends a host at its first colon, reads a `$` as
 * the start of a host, and lets `*.a.com` cover `.a.com`. No hostname has those characters, so they are replaced.
 *
 * A dot at the end of a name keeps the module from parsing it as JSON. Envoy Gateway's name for a route goes on with the
 * match and the host, which are cut off.
 */
const ON_REQUEST = `function envoy_on_request(handle)
  local headers, info = handle:headers(), handle:streamInfo()
  local host = headers:get(":authority") or ""
  local name, port = host:lower():match("^(.*)(:[^:%]]*)$")
  name, port = name or host:lower(), port or ""
  if not name:find("^%[%x*:[%x:.]*%]$") then name = name:gsub("[$:]", "_"):gsub("^%.", "_") end
  local route = info.routeName and (info:routeName():gsub("^(%a+/[^/]+/[^/]+/rule/%d+)/.*", "%1"))
  if name .. port ~= host then headers:replace(":authority", name .. port) end
  if headers:get("${TOKENS_HEADER}") then headers:remove("${TOKENS_HEADER}") end
  local metadata = info:dynamicMetadata()
  metadata:set("sluice", "server_name", (info:requestedServerName() or ""):lower() .. ".")
  if route then metadata:set("sluice", "route", route .. ".") end
  if read_body then read_body(handle, name, route) end
end
`;

/** The module does not hold a request for its body, so this does. `body` lists what was read, and the module insists on that. */
const READ_BODY = `local function read_body(handle, host, route)
  local routes = for_host(POINTERS, host) or {}
  local pointers = routes[route] or routes["*"] or {}
  if not next(pointers) or handle:headers():get("upgrade") then return end
  local body = handle:body()
  local text, keys = body and body:getBytes(0, body:length()) or "", {}
  local metadata = handle:streamInfo():dynamicMetadata()
  for key, pointer in pairs(pointers) do
    local is_read, value = pcall(json_at, text, pointer)
    if is_read and is_utf8(value) then
      metadata:set("sluice", key, value)
      keys[#keys + 1] = key
    end
  end
  metadata:set("sluice", "body", table.concat(keys, " ") .. ".")
end`;

export function requestFilter(rules: RuleConfig[], routeNamesOf: Router["routeNamesOf"]): JsonRecord {
  const pointers = rules.some(({ protection }) => mayReadBody(protection)) && pointerTable(rules, routeNamesOf);
  const reading = pointers ? [`local POINTERS = ${pointers}`, FOR_HOST, JSON_AT, IS_UTF8, READ_BODY] : [];
  return luaFilter(NAME, [...reading, ON_REQUEST].join("\n\n"));
}

/** By hostname and then by Envoy's name for the route, the pointers to read. `*` stands for the other routes. */
function pointerTable(rules: RuleConfig[], routeNamesOf: Router["routeNamesOf"]): string {
  const compile = callCompiler();
  const spread = rules.flatMap(({ hostnames, routeNames, path, protection }) => {
    const pointers = mayReadBody(protection) ? compile(protection).pointers : [];
    const names = path ? routeNamesOf(path) : (routeNames ?? ["*"]);
    return hostnames.map((hostname) => ({ hostname, names, pointers }));
  });
  const byHostname = Array.from(
    groupBy(spread, ({ hostname }) => hostname),
    ([hostname, own]): [string, string] => {
      const byName = groupBy(
        own.flatMap(({ names, pointers }) => names.map((name) => ({ name, pointers }))),
        ({ name }) => name,
      );
      const tableOf = (name: string): string => {
        const pointers = unique(byName.get(name)?.flatMap((one) => one.pointers) ?? []).sort();
        return luaTable(pointers.map((pointer) => [bodyKeyOf(pointer), luaString(pointer)]));
      };
      const names = [...byName.keys()].filter((name) => tableOf(name) !== (name === "*" ? "{}" : tableOf("*")));
      return [hostname, luaTable(names.sort().map((name) => [name, tableOf(name)]))];
    },
  );
  return hostTable(new Map(byHostname), "{}");
}
