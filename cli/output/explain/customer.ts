import { present } from "../../../shared/util/collections.ts";
import { summarise } from "../../../shared/util/format.ts";
import type { Customer, Quota } from "../../on-call/customer.ts";
import { describeAge, moreInJson, section } from "../wording.ts";
import type { Answer } from "./answer.ts";

const SHOWN_QUOTAS = 20;

export function explainCustomer(customer: Customer): Answer {
  const { subject, key, isSeen, uses, quotas, errors } = customer;
  const lines = present([
    uses.length === 0 && "no apiKey rule that a gateway has stored selects its labels",
    ...uses.flatMap(({ rules, policy, expects, tier, problem }) =>
      section(
        `on ${summarise(rules)}`,
        present([
          `${policy} expects ${expects}`,
          problem,
          tier !== undefined &&
            (tier === null ? "it has no tier, so no tier's limits count it" : `its tier is ${tier}`),
        ]),
      ),
    ),
    ...section("its quotas:", [
      ...quotas.slice(0, SHOWN_QUOTAS).map(describeQuota),
      ...moreInJson(quotas.length - SHOWN_QUOTAS),
    ]),
    ...errors.map((error) => `what is left cannot be told: ${error}`),
  ]);
  const headline = `${subject}${key ? `, with the key ${key}` : ""}: Authorino ${isSeen ? "sees" : "does not see"} it`;
  return { lines: section(headline, lines), json: { ...customer } };
}

const KEPT_BY = { key: undefined, everybody: "shared by all callers", request: "not counted by its key" };

function describeQuota({
  policy,
  limit,
  route,
  mode,
  unit,
  window,
  max,
  keptBy,
  remaining,
  resetsInSeconds,
}: Quota): string {
  const facts = present([
    `${remaining === undefined ? "" : `${remaining} left of `}${max} ${unit} per ${window}`,
    resetsInSeconds !== undefined && `resets in ${describeAge(resetsInSeconds * 1000)}`,
    KEPT_BY[keptBy],
    mode === "shadow" && "in shadow mode",
  ]);
  return `${limit} of ${policy} on ${route}: ${facts.join(", ")}`;
}
