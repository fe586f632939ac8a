// Predicates that Sluice takes and refuses. gateway.test.ts holds both lists against the real module.

/** Each holds for `GET /`, sent from loopback with the header `x: 1`. */
export const EVALUABLE = [
  "request.headers.exists(h, h.lowerAscii() == 'x') && !has(request.grpc)",
  "request.path.replace('/', 'ab').charAt(0).upperAscii() == 'A'",
  "request.time - duration('1h') > timestamp('2020-01-01T00:00:00Z') && request.time.getHours() < 24",
  "request.size == 0 ? (request.query == null ? true : false) : request.id != null",
  "!(-source.port > 0) && size([1, 2,]) > size(('a') // so, then\n)",
  "destination.port != 1u && !(destination.port in [1u]) && source.port > 0.5 && request.headers != null",
  "source.remote_address.matches('^127[.]') && request.scheme + request.protocol == 'httpHTTP/1.1'",
  "metadata.filter_metadata.nobody.key == null",
  "[1].all(request, request > -9223372036854775808)",
  "int(request.headers['x']) == 0x1 && request.referer == null",
];

/** Each parses, and fails in the module on every request. */
export const NOT_EVALUABLE = [
  ["request.header['x'] == '1'", "the wasm module has no request.header; did you mean request.headers?"],
  ["request['method'] == 'GET'", "the wasm module has no request as a whole"],
  ["connection.mtls == false", "the wasm module gives expressions no connection attributes"],
  ["ratelimit.hits_addend == 1", "the wasm module gives expressions no ratelimit attributes"],
  ["request.path", "a predicate must give a bool, not string"],
  ["request.path > 1", "no such overload"],
  ["request.path.beginsWith('/')", "no matching overload"],
  ["request.path.reverse() == '/'", "no matching overload"],
  ["'%s'.format([1]) == '1'", "no matching overload"],
  ["strings.quote('a') != ''", "Unknown variable: strings"],
  ["matches(request.path, '/')", "no matching overload"],
  ["bytes(request.path).hex() == '2f'", "Unknown function: hex"],
  ["type(1) == int", "Unknown function: type"],
  ["string(true) == 'true'", "the wasm module has no string(bool)"],
  ["int(request.time) > 0", "no matching overload"],
  ["request.time.getHours('UTC') >= 0", "getHours takes no time zone"],
  ["request.path.matches('/users/{id}')", "a { that starts no count"],
  ["request.path.matches('(?!a)')", "bad regular expression in matches()"],
];
