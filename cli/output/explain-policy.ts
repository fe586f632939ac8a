import { type Decisions, decideLimits, guardedLimits } from "../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { describeLimit, describeOutcome, describePath, describeStatus, section } from "./wording.ts";

const SHOWN_PATHS = 20;

export function explainPolicy(decisions: Decisions, object: KubeObject): string[] {
  const headline = `${formatRef(object)}: ${describeStatus(object, decisions)}`;
  const policy = decisions.attachment.valid.find((one) => formatRef(one.object) === formatRef(object));
  if (!policy) return [headline];

  const onPaths = decisions.gateways
    .flatMap(({ paths }) => paths)
    .flatMap(({ path, effectives }) => {
      const effective = effectives.find(({ outcomes }) => outcomes.some((outcome) => outcome.policy === policy));
      if (!effective) return [];
      const own = decideLimits(effective).filter(({ limit }) => limit.source === policy.object);
      const outcome = present([
        ...own.map((decision) => `${decision.limit.name} ${describeOutcome(decision)}`),
        !path.isServed && "but the gateway's controller does not report this path as served",
      ]);
      return { path, outcome: outcome.join("; ") };
    });
  const outcomes = [...groupBy(onPaths, ({ outcome }) => outcome)].flatMap(([outcome, same]) => {
    const more = same.length > SHOWN_PATHS ? [`and ${same.length - SHOWN_PATHS} more`] : [];
    return section(`${outcome}:`, [...same.slice(0, SHOWN_PATHS).map(({ path }) => describePath(path)), ...more]);
  });
  const mode = `${policy.merges ? "merged" : "atomic"} ${policy.overrides ? "overrides" : "defaults"}`;
  return section(headline, [
    ...section(`${mode} on ${policy.target}:`, guardedLimits(policy.entries).map(describeLimit)),
    ...(onPaths.length > 0 ? outcomes : ["no route that a gateway serves passes through that target"]),
  ]);
}
