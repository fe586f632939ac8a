// What Sluice's Lua filters share.
import { widerHostnames } from "../../../../shared/gateway-api/hostnames.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";

/** An item of Envoy's `http_filters`. */
export function luaFilter(name: string, source: string): JsonRecord {
  const type = "type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua";
  return { name, typed_config: { "@type": type, default_source_code: { inline_string: source } } };
}

/** Every byte but the plainest is escaped, so that a user's text stays text. */
export function luaString(text: string): string {
  const escaped = (character: string): string => `\\${String(character.charCodeAt(0)).padStart(3, "0")}`;
  return `"${Buffer.from(text)
    .toString("latin1")
    .replace(/[^\w./*-]/g, escaped)}"`;
}

/** The values are Lua already. */
export function luaTable(entries: Iterable<[key: string, value: string]>): string {
  return `{${Array.from(entries, ([key, value]) => `[${luaString(key)}]=${value}`).join()}}`;
}

/** A table for `for_host`. It leaves out each hostname that gets its value from a wildcard, or that has the `usual` one. */
export function hostTable(values: Map<string, string>, usual: string): string {
  const inherited = (hostname: string): string =>
    widerHostnames(hostname)
      .map((wider) => values.get(wider))
      .find(Boolean) ?? usual;
  return luaTable([...values].filter(([hostname, value]) => value !== inherited(hostname)));
}

/** The value under the most specific hostname that covers a host. */
export const FOR_HOST = `local function for_host(values, host)
  local name = host:gsub(":%d*$", "")
  if values[name] ~= nil then return values[name] end
  for dot in name:gmatch("()%.") do
    local value = values["*" .. name:sub(dot)]
    if value ~= nil then return value end
  end
  return values["*"]
end`;

/**
 * `json_at` gives the text of the value at a JSON pointer, or "null". It raises an error for a text that is not JSON, and
 * where a backend could find another value: for a repeated or escaped key, and for one that differs only in its case.
 */
export const JSON_AT = String.raw`local function after_string(text, at)
  repeat
    at = assert(text:find('["\\]', at + 1))
    local is_end = text:byte(at) == 34
    if not is_end then at = at + 1 end
  until is_end
  return at + 1
end

local function after_value(text, at)
  if not text:find('^["{[]', at) then return assert(text:match("^[%w.+-]+()", at)) end
  local depth = 0
  repeat
    at = assert(text:find('[]["{}]', at))
    local found = text:sub(at, at)
    if found ~= '"' then depth = depth + ((found == "{" or found == "[") and 1 or -1) end
    at = found == '"' and after_string(text, at) or at + 1
  until depth == 0
  return at
end

local function folded(key)
  return (key:lower():gsub("\197\191", "s"):gsub("\226\132\170", "k"))
end

local function member(text, wanted)
  local is_object, found, index = text:find("^{"), "null", 0
  if not text:find("^[{[]") or text:find("^.%s*[]}]") then return found end
  local at, is_seen = text:match("^.%s*()"), false
  while at do
    local key = tostring(index)
    if is_object then
      local key_end = after_string(text, assert(text:find('^"', at)))
      key, at = text:sub(at + 1, key_end - 2), assert(text:match("^%s*:%s*()", key_end))
      assert(not key:find("\\"))
    end
    local value_end = after_value(text, at)
    if folded(key) == folded(wanted) then
      assert(key == wanted and not is_seen)
      found, is_seen = text:sub(at, value_end - 1), true
    end
    at, index = text:match("^%s*,%s*()", value_end), index + 1
    assert(at or value_end == #text or text:match("^%s*()", value_end) == #text)
  end
  return found
end

local function json_at(text, pointer)
  local start = text:find("%S")
  if not start then return "null" end
  local finish = after_value(text, start)
  assert(not text:find("%S", finish))
  text = text:sub(start, finish - 1)
  for step in pointer:gmatch("/([^/]*)") do text = member(text, (step:gsub("~1", "/"):gsub("~0", "~"))) end
  return text
end`;

/** The module and Limitador both give up on a text that is not UTF-8. */
export const IS_UTF8 = String.raw`local function is_utf8(text)
  local more = "[\128-\191]"
  for _, start in ipairs({
    "[\194-\223]", "\224[\160-\191]", "[\225-\236\238\239]" .. more, "\237[\128-\159]",
    "\240[\144-\191]" .. more, "[\241-\243]" .. more .. more, "\244[\128-\143]" .. more,
  }) do
    text = text:gsub(start .. more, " ")
  end
  return not text:find("[\128-\255]")
end`;
