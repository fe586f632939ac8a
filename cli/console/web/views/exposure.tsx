import type { VNode } from "preact";
import type { RuleView, Traffic } from "../../traffic.ts";
import { Choices, Empty, isFound, Name, Paged, Readable, Search, sentence } from "../parts.tsx";
import { Example, RuleBadges } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

const RULES_SHOWN = 50;

const LISTS = [
  { show: "open", label: "Open", none: "Every request needs credentials, or is denied." },
  { show: "unlimited", label: "Unlimited", none: "A limit counts every request that reaches a backend." },
  { show: "unreachable", label: "Unreachable", none: "Some request reaches each rule." },
] as const;

export function Exposure({ overview, params, change }: ViewProps): VNode {
  const { show, label, none } = LISTS.find((one) => one.show === params.show) ?? LISTS[0];
  const row = (rule: RuleView): VNode => (
    <div class="row" key={`${rule.id} ${rule.listeners}`}>
      <div class="spread">
        <Name of={rule.id} />
        <div class="badges">
          <RuleBadges rule={rule} />
        </div>
      </div>
      {show === "unreachable" ? (
        <p class="quiet">{sentence(rule.unreachable ?? "")}</p>
      ) : (
        <p class="quiet">
          {rule[show]?.isAll ? "All its requests, such as " : "Some of its requests, such as "}
          <Example request={rule[show]?.example} isLinked={!change} />
        </p>
      )}
    </div>
  );
  const list = ({ routes }: Traffic): VNode => {
    const rules = routes.flatMap(({ hostnames, rules }) =>
      rules.filter(({ id, matches }) => isFound(params.q, [id, ...hostnames, ...matches])),
    );
    const own = rules.filter((rule) => rule[show]);
    return (
      <>
        <div class="tools">
          <Search params={params} label="Search rules, hosts and paths" />
          <Choices
            name="show"
            params={params}
            choices={LISTS.map((one) => [one.show, `${one.label} ${rules.filter((rule) => rule[one.show]).length}`])}
          />
        </div>
        {own.length === 0 && !params.q ? (
          <Empty title={`No rule is ${label.toLowerCase()}`}>{none}</Empty>
        ) : (
          <Paged items={own} size={RULES_SHOWN} params={params}>
            {(shown) => <div class="card">{shown.map(row)}</div>}
          </Paged>
        )}
      </>
    );
  };
  return <Readable part={overview.traffic}>{list}</Readable>;
}
