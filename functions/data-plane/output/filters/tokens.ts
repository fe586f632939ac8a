// The token filter runs behind the module, and reports to Limitador what each answer has used. The module cannot: it reads
// only some forms of answer, and sends nothing once the client has hung up.
import { celString } from "../../../../shared/cel/syntax.ts";
import type { JsonRecord } from "../../../../shared/util/json.ts";
import { LIMITADOR } from "../backends.ts";
import type { Label } from "../wasm/labels.ts";
import { labelPairs } from "../wasm/messages.ts";
import { IS_UTF8, JSON_AT, luaFilter } from "./lua.ts";

/** In this header the module names the limits that a request has passed. The filter takes it off again. */
export const TOKENS_HEADER = "x-sluice-tokens";

/** An answer that states no usage is charged by its size, and at least this much. */
const LEAST_ESTIMATE = 256;
const BYTES_IN_A_TOKEN = 4;

export function usagePairs(pointers: string[] = []): string {
  return `[${pointers.map((pointer) => `['',${celString(pointer)}]`).join()}]`;
}

/**
 * CEL for the header with one more report in it. A report has five lists of pairs: its namespace, the two of `ofRule`, which
 * are its entries and its `usagePairs`, its labels, and the pointers of the labels that come from the response. Each
 * separator starts with the `%` that texts escape.
 */
export function withTokenLimits(domain: string, ofRule: string, labels: Label[]): string {
  const pointers = labels.flatMap(({ name, pointer }) =>
    pointer === undefined ? [] : `[${celString(name)},${celString(pointer)}]`,
  );
  const lists = `([[['',${domain}]]]+(${ofRule})+[${labelPairs(labels)},[${pointers.join()}]])`;
  const escaped = String.raw`v.replace('%','%25').replace('\n','%0a').replace('\r','%0d').replace('\x00','%00')`;
  const report = `${lists}.map(l,l.map(e,e.map(v,${escaped}).join('%=')+'%,').join('')+'%|').join('')+'%;'`;
  return `[['${TOKENS_HEADER}',request.headers[?'${TOKENS_HEADER}'].orValue('')+${report}]]`;
}

const REPORT = String.raw`local function varint(number)
  if number < 128 then return string.char(number) end
  return string.char(number % 128 + 128) .. varint(math.floor(number / 128))
end

local function field(number, bytes)
  return varint(number * 8 + 2) .. varint(#bytes) .. bytes
end

local function unescaped(text)
  return (text:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end))
end

local function entries(list, value_of)
  local all = {}
  for key, value in list:gmatch("(.-)%%=(.-)%%,") do
    all[#all + 1] = field(1, field(1, unescaped(key)) .. field(2, value_of(unescaped(value))))
  end
  return table.concat(all)
end

local function reports_of(bill)
  return bill.reports:gmatch("%%=(.-)%%,%%|(.-)%%|(.-)%%|(.-)%%|(.-)%%|%%;")
end

-- Nothing waits for the call, so it is not cancelled with the request.
local function report(handle, bill, tokens_by)
  local function in_answer(pointer)
    local is_read, value = pcall(json_at, bill.document or table.concat(bill.chunks or {}), pointer)
    return is_read and value ~= "null" and is_utf8(value) and (value:match('^"(.*)"$') or value) or ""
  end
  for domain, limits, usage, labels, pointers in reports_of(bill) do
    local tokens = tokens_by(usage)
    local all_labels = entries(labels, tostring) .. entries(pointers, in_answer)
    local message = field(1, unescaped(domain)) .. field(2, entries(limits, tostring))
      .. (all_labels ~= "" and field(2, all_labels) or "") .. "\24" .. varint(math.min(tokens, 2 ^ 32 - 1))
    local length = bit.tohex(#message):gsub("..", "%%%0")
    if tokens > 0 then
      handle:httpCall("${LIMITADOR.cluster}", {
        [":method"] = "POST", [":path"] = "/kuadrant.service.ratelimit.v1.RateLimitService/Report", [":authority"] = "limitador",
        ["content-type"] = "application/grpc", te = "trailers",
      }, "\0" .. unescaped(length) .. message, 10000, true)
    end
  end
end`;

// The largest number counts, since some answers repeat parts of the request, where a client could put a smaller one.
const METER = String.raw`local USAGE_KEYS = {
  total_tokens = "total", totalTokens = "total", totalTokenCount = "total", input_tokens = "input", output_tokens = "output",
}

local function read_pointers(bill, document)
  for pointer, largest in pairs(bill.pointed) do
    local is_read, value = pcall(json_at, document, unescaped(pointer))
    local count = is_read and value:find("^%d") and tonumber(value)
    if count then bill.pointed[pointer], bill.events_at_usage = math.max(largest or 0, math.ceil(count)), bill.events end
  end
end

local function scan(bill, chunk)
  local text = bill.tail .. chunk
  bill.answer_bytes = bill.answer_bytes + #chunk
  bill.events = bill.events + select(2, (bill.tail:sub(-5) .. chunk):gsub("\ndata:", ""))
  for key, count, finish in text:gmatch('"([%a_]+)"%s*:%s*(%d+)()') do
    local name = USAGE_KEYS[key]
    if name and finish > #bill.tail then
      bill[name], bill.events_at_usage = math.max(bill[name] or 0, tonumber(count)), bill.events
    end
  end
  bill.tail = text:sub(-64)
  if bill.chunks and bill.is_stream then
    text = table.concat(bill.chunks) .. chunk
    for data in text:gmatch("data:([^\n]*)\n") do
      if not bill.document or data:find('_tokens"') then bill.document = data end
      read_pointers(bill, data)
    end
    bill.chunks = { text:sub(text:match(".*\n()") or 1) }
  elseif bill.chunks and bill.answer_bytes <= 2 ^ 20 then
    bill.chunks[#bill.chunks + 1] = chunk
  end
end

local function tokens_of(bill, usage, is_whole)
  local stated
  for pointer in usage:gmatch("%%=(.-)%%,") do stated = stated or bill.pointed[pointer] end
  stated = stated or bill.total or bill.output and bill.output + (bill.input or 0)
  -- A client may hang up as soon as it has the usage, which at most one more event follows.
  if stated and (is_whole or bill.is_stream and bill.events - bill.events_at_usage <= 1) then return stated end
  if bill.status >= 400 then return 0 end
  if is_whole and bill.request_bytes == 0 and not bill.is_stream then return 1 end
  local answer = bill.is_stream and bill.events or bill.answer_bytes / ${BYTES_IN_A_TOKEN}
  return math.max(${LEAST_ESTIMATE}, stated or 0, math.ceil(bill.request_bytes / ${BYTES_IN_A_TOKEN} + answer))
end`;

// Envoy tells a script nothing when a client hangs up, but it lets go of the request's coroutine. So a later request of the
// same worker reports the bills whose coroutines have been collected.
const HANDLERS = String.raw`local bills, streams, last_id, swept_at = {}, setmetatable({}, { __mode = "v" }), 0, 0

local function settle(handle, id, is_whole)
  local bill = bills[id]
  bills[id] = nil
  if next(bill.pointed) and not bill.is_stream then read_pointers(bill, table.concat(bill.chunks)) end
  report(handle, bill, function(usage) return tokens_of(bill, usage, is_whole) end)
end

function envoy_on_request(handle)
  if next(bills) and math.abs(handle:timestamp() - swept_at) > 100 then
    swept_at = handle:timestamp()
    collectgarbage()
    for id in pairs(bills) do
      if not streams[id] then settle(handle, id, false) end
    end
  end
  local headers = handle:headers()
  local reports = headers:get("${TOKENS_HEADER}")
  if not reports then return end
  -- The last three would let a client hide the usage.
  for _, name in ipairs({ "${TOKENS_HEADER}", "accept-encoding", "range", "sec-websocket-extensions" }) do
    headers:remove(name)
  end
  headers:add("accept-encoding", "identity")
  local bill = { reports = reports, request_bytes = 0, answer_bytes = 0, events = 0, status = 0, tail = "\n" }
  bill.pointed = {}
  for _, _, usage, _, pointers in reports_of(bill) do
    for pointer in usage:gmatch("%%=(.-)%%,") do bill.pointed[pointer] = false end
    if usage .. pointers ~= "" then bill.chunks = {} end
  end
  last_id = last_id + 1
  bills[last_id], streams[last_id] = bill, coroutine.running()
  handle:streamInfo():dynamicMetadata():set("sluice", "bill", last_id)
  for chunk in handle:bodyChunks() do bill.request_bytes = bill.request_bytes + chunk:length() end
end

function envoy_on_response(handle)
  local id = next(bills) and (handle:streamInfo():dynamicMetadata():get("sluice") or {}).bill
  local bill = bills[id]
  if not bill then return end
  bill.status = tonumber(handle:headers():get(":status"))
  bill.is_stream = (handle:headers():get("content-type") or ""):find("text/event-stream", 1, true)
  for chunk in handle:bodyChunks() do
    -- One upgraded connection can carry many answers, so no single usage stands for it.
    if bill.status == 101 then
      bill.answer_bytes = bill.answer_bytes + chunk:length()
    elseif chunk:length() > 0 then
      scan(bill, chunk:getBytes(0, chunk:length()))
    end
  end
  if bills[id] then settle(handle, id, true) end
end
`;

export const TOKEN_FILTER: JsonRecord = luaFilter(
  "sluice.tokens",
  [JSON_AT, IS_UTF8, REPORT, METER, HANDLERS].join("\n\n"),
);
