// Runs one test: of a single request, or of every request in a set.

import {
  type ClientRequest,
  counterexamplesTo,
  type Decisions,
  type RequestTrace,
  traceRequest,
} from "../../functions/data-plane/inspect.ts";
import { describeTraces } from "../output/explain/request.ts";
import type { TestResult } from "../output/test-report.ts";
import { describeRequest } from "../output/wording.ts";
import { describeExpected, mismatchesOf } from "./expectations.ts";
import { requestFrom } from "./request.ts";
import type { RequestTest } from "./test-files.ts";

export function runTest(test: RequestTest, decisions: Decisions): TestResult {
  const tracesOf = (request: ClientRequest, gateway: string | undefined): RequestTrace[] =>
    traceRequest(decisions, request).filter(({ plan }) => (gateway ?? plan.gateway.name) === plan.gateway.name);
  const { expect, requests = {} } = test;
  if (test.request) {
    const { gateway, ...fields } = test.request;
    const request = requestFrom(fields);
    const traces = tracesOf(request, gateway);
    const mismatches = mismatchesOf(expect, traces, request.port);
    return { test, mismatches, why: mismatches.length > 0 ? describeTraces(traces, request, decisions) : [] };
  }

  const found = counterexamplesTo(expect, requests, decisions);
  // A typo in a hostname must not make a test that cannot fail.
  if (!found && expect.rule !== null)
    return {
      test,
      mismatches: [{ key: "requests", expected: "some that are served", got: "no rule serves any of them" }],
      why: [],
    };
  const mismatches = (found ?? []).map(({ key, request, isUncertain }) => {
    const counterexample = request && `${isUncertain ? "perhaps not" : "not"} for ${describeRequest(request)}`;
    return {
      key,
      expected: describeExpected(expect, key),
      got: counterexample ?? "no proof was found within the search's budget",
    };
  });
  const first = found?.find(({ request }) => request);
  const request = first?.request && { ...first.request, auth: requests.auth };
  return {
    test,
    mismatches,
    why: request ? describeTraces(tracesOf(request, first?.gateway), request, decisions) : [],
  };
}
