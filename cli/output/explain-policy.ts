import type { Decisions } from "../../functions/data-plane/decisions.ts";
import { contestOf, type Effective } from "../../functions/data-plane/effective.ts";
import type { Policy, PolicyLimit } from "../../functions/data-plane/policies.ts";
import { formatRef, type KubeObject } from "../../shared/api/object.ts";
import { groupBy, present } from "../../shared/util/collections.ts";
import { describeLimit, describeVerdict, section } from "./wording.ts";

const SHOWN_PATHS = 20;

export function explainPolicy({ attachment, gateways }: Decisions, object: KubeObject): string[] {
  const verdict = `${formatRef(object)}: ${describeVerdict(object)}`;
  const policy = attachment.readable.find((one) => formatRef(one.object) === formatRef(object));
  if (!policy) return [verdict];

  const showings = gateways
    .flatMap(({ paths }) => paths)
    .flatMap(({ path, effectives }) => {
      const effective = effectives.find(({ policies }) => policies.includes(policy));
      if (!effective) return [];
      const fates = policy.limits.map((limit) => `${limit.name} ${lossOf(limit, policy, effective) ?? "counts"}`);
      const outcome = present([
        ...fates,
        !path.live && "but the gateway's controller does not report this path as served",
      ]);
      return { place: `${path.nodes.at(-1)} on ${path.nodes[1]}`, outcome: outcome.join("; ") };
    });
  const outcomes = [...groupBy(showings, ({ outcome }) => outcome)].flatMap(([outcome, same]) => {
    const more = same.length > SHOWN_PATHS ? [`and ${same.length - SHOWN_PATHS} more`] : [];
    return section(`${outcome}:`, [...same.slice(0, SHOWN_PATHS).map(({ place }) => place), ...more]);
  });
  return section(verdict, [
    ...section(
      `${policy.merges ? "merged" : "atomic"} ${policy.overrides ? "overrides" : "defaults"} on ${policy.target}:`,
      policy.limits.map((limit) => describeLimit(limit, policy.guard?.when)),
    ),
    ...(showings.length > 0 ? outcomes : ["no route that a gateway serves passes through that target"]),
  ]);
}

/** Such as `lost to RateLimitPolicy shop/p, which is more specific`. Undefined if the limit counts. */
export function lossOf(limit: PolicyLimit, policy: Policy, effective: Effective): string | undefined {
  const winner = effective.limits.get(limit.name);
  if (winner === limit) return undefined;
  const sources = winner ? [winner.source] : contestOf(policy, effective).lostTo;
  const rivals = effective.policies.filter((other) => other !== policy && sources.includes(other.object));
  if (rivals.length === 0) return "is part of policies that are too large to work out";
  const why = (rival: Policy): string => {
    if (rival.overrides) return "which overrides";
    return rival.target === policy.target ? "which is newer" : "which is more specific";
  };
  return `lost to ${rivals.map((rival) => `${formatRef(rival.object)}, ${why(rival)}`).join(", and to ")}`;
}
