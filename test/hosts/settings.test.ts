import { expect, test } from "vitest";
import { readSettings } from "../../shared/runtime/settings.ts";

test("values are trimmed, and an empty one is unset", () => {
  const settings = readSettings({
    SLUICE_TOKEN: "secret\n",
    OPERATOR_NAMESPACE: "",
    ISTIO_GATEWAY_CONTROLLER_NAMES: " a, b,,",
  });
  expect(settings).toMatchObject({
    SLUICE_TOKEN: "secret",
    OPERATOR_NAMESPACE: "kuadrant-system",
    ISTIO_GATEWAY_CONTROLLER_NAMES: ["a", "b"],
  });
});

test.each([
  [{ SLUICE_WASM_URL: "http://a/b.wasm" }, "must be set together"],
  [
    { SLUICE_WASM_URL: "oci://a/b", SLUICE_WASM_SHA256: "ab" },
    /SLUICE_WASM_URL: must be an http.*SLUICE_WASM_SHA256: must be 64/,
  ],
  [{ SLUICE_WASM_FORM: "EnvoyFilter" }, "needs SLUICE_WASM_URL"],
  [{ K_SERVICE: "sluice" }, "SLUICE_TOKEN is required under Knative"],
  [{ SLUICE_RESYNC_SECONDS: "soon" }, "SLUICE_RESYNC_SECONDS"],
  [{ OPERATOR_NAMESPACE: "Not One" }, "OPERATOR_NAMESPACE"],
  [{ RATELIMIT_SERVICE_FAILURE_MODE: "block" }, '"allow"|"deny"'],
  [{ RATELIMIT_SERVICE_TIMEOUT: "100" }, "RATELIMIT_SERVICE_TIMEOUT: must be a duration"],
])("%j is refused", (environment, message) => {
  expect(() => readSettings(environment)).toThrow(message);
});

test("a bad token is not repeated in the error", () => {
  expect(() => readSettings({ SLUICE_TOKEN: "two words" })).toThrow(/^(?!.*two words).*SLUICE_TOKEN/);
});
