// A Lua filter that runs before the module, so that the module and Envoy read the same host.
//
// Envoy ignores the case of a host, and the module does not. The module also ends a host at its first colon, reads a `$`
// as the start of a host, and lets `*.a.com` cover `.a.com`. No hostname has those characters, so they are replaced.
// Envoy picks the route again once a filter has changed the host.
//
// The filter also passes on the TLS server name, which the module cannot read. A dot at its end keeps the module from
// parsing it as JSON.
import type { KubeObject } from "../../../../shared/api/object.ts";
import { fieldAt, listAt } from "../../../../shared/util/json.ts";

/** Its name in an EnvoyFilter. An EnvoyExtensionPolicy has it without a name. */
export const HOST_FILTER_NAME = "sluice.host";

export function hasHostFilter({ spec }: KubeObject): boolean {
  const isIstios = (patch: unknown): boolean => fieldAt(patch, ["patch", "value", "name"]) === HOST_FILTER_NAME;
  return listAt(spec, ["configPatches"]).some(isIstios) || listAt(spec, ["lua"]).length > 0;
}

export const HOST_FILTER = `function envoy_on_request(handle)
  local host = handle:headers():get(":authority") or ""
  local name, port = host:lower():match("^(.*)(:[^:%]]*)$")
  name, port = name or host:lower(), port or ""
  if not name:find("^%[%x*:[%x:.]*%]$") then name = name:gsub("[$:]", "_"):gsub("^%.", "_") end
  if name .. port ~= host then handle:headers():replace(":authority", name .. port) end
  local info = handle:streamInfo()
  info:dynamicMetadata():set("sluice", "server_name", (info:requestedServerName() or ""):lower() .. ".")
end
`;
