// What is wrong with a policy in itself, wherever it applies.

import type { PolicyBody, PolicySpec } from "../../shared/api/kuadrant/rate-limit-policy.ts";
import type { KubeObject } from "../../shared/api/object.ts";
import { syntaxProblem } from "../../shared/cel/syntax.ts";
import { formatField } from "../../shared/util/errors.ts";
import { predicateProblem, readsAuth } from "./expressions.ts";
import { secondsOf } from "./limits.ts";

export interface Advice {
  severity: "error" | "warning";
  message: string;
}

export function adviceOn(spec: PolicySpec, authPolicies: KubeObject[]): Advice[] {
  const field = spec.defaults ? ["spec", "defaults"] : spec.overrides ? ["spec", "overrides"] : ["spec"];
  const body = spec.defaults ?? spec.overrides ?? spec;
  const say = (severity: Advice["severity"], path: PropertyKey[], text: string | false | undefined): Advice[] =>
    text ? [{ severity, message: `${formatField([...field, ...path])}: ${text}` }] : [];

  const expression = (path: PropertyKey[], text: string, problem: string | undefined): Advice[] => [
    ...say("error", path, problem),
    ...say(
      "warning",
      path,
      authPolicies.length === 0 && readsAuth(text) && "reads auth, which only an AuthPolicy sets, and there is none",
    ),
  ];
  const predicates = (path: PropertyKey[], { when = [] }: Pick<PolicyBody, "when">): Advice[] =>
    when.flatMap(({ predicate }, index) =>
      expression([...path, "when", index, "predicate"], predicate, predicateProblem(predicate, "with auth")),
    );

  return [
    ...predicates([], body),
    ...Object.entries(body.limits ?? {}).flatMap(([name, limit]) => [
      ...predicates(["limits", name], limit),
      ...(limit.counters ?? []).flatMap(({ expression: text }, index) =>
        expression(["limits", name, "counters", index, "expression"], text, syntaxProblem(text)),
      ),
      ...say("warning", ["limits", name], !limit.rates?.length && "has no rates, so it limits nothing"),
      ...(limit.rates ?? []).flatMap(({ window }, index) =>
        say(
          "warning",
          ["limits", name, "rates", index, "window"],
          secondsOf(window) === 0 && `${window} is under a second, and Limitador counts in whole seconds: it becomes 0`,
        ),
      ),
    ]),
  ];
}
