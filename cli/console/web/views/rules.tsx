import type { VNode } from "preact";
import type { RouteView, RuleView, Traffic } from "../../traffic.ts";
import { linkWith } from "../address.ts";
import { Badge, Card, Empty, isFound, Name, Paged, Readable, Search, sentence } from "../parts.tsx";
import { Entries, Example, Notes, RuleBadges, STANDINGS, wordsOf } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

const ROUTES_SHOWN = 10;

export function Rules({ overview, params, change }: ViewProps): VNode {
  const list = ({ gateways, routes }: Traffic): VNode => {
    if (routes.length === 0)
      return <Empty title="There is no route">Each HTTPRoute and GRPCRoute appears here with its rules.</Empty>;
    const { of: subject, q } = params;
    const policy = [...gateways, ...routes].flatMap(({ policies }) => policies).find(({ id }) => id === subject);
    const target = gateways.find(({ policies }) => policy && policies.includes(policy))?.id ?? subject;
    const isChanged = ({ rules }: RouteView): number =>
      Number(rules.some(({ id }) => change?.changedRules.includes(id)));
    const found = routes
      .filter((route) => (!target || wordsOf(route).includes(target)) && isFound(q, wordsOf(route)))
      .sort((left, right) => isChanged(right) - isChanged(left));
    return (
      <>
        <div class="tools">
          <Search params={params} label="Search routes, paths, limits and policies" />
          {subject && (
            <a class="chip" href={linkWith({ of: undefined })} aria-label={`Remove the filter ${subject}`}>
              {subject} ×
            </a>
          )}
        </div>
        {policy && <Notes tone={STANDINGS[policy.standing][0]} lines={[`${policy.id}: ${policy.status}`]} />}
        <Paged items={found} size={ROUTES_SHOWN} params={params}>
          {(shown) =>
            shown.map(({ id, hostnames, rules }) => (
              <Card key={id} title={<Name of={id} />} aside={<span class="quiet">{hostnames.join(", ")}</span>}>
                {rules.length === 0 && <p class="row quiet">No listener of any gateway takes this route.</p>}
                {rules.map((rule) =>
                  subject?.includes("#") && rule.id !== subject ? null : (
                    <Rule key={`${rule.id} ${rule.listeners}`} rule={rule} change={change} />
                  ),
                )}
              </Card>
            ))
          }
        </Paged>
      </>
    );
  };
  return <Readable part={overview.traffic}>{list}</Readable>;
}

function Rule({ rule, change }: { rule: RuleView } & Pick<ViewProps, "change">): VNode {
  const { id, name, matches, backends, listeners, auth, limits, overridden, drift, unreachable, example } = rule;
  return (
    <div class="row rule">
      <div class="spread">
        <h3>
          {name}{" "}
          {matches.map((match) => (
            <code key={match}>{match}</code>
          ))}
        </h3>
        <div class="badges">
          {change?.changedRules.includes(id) && <Badge tone="info">changed</Badge>}
          <RuleBadges rule={rule} />
        </div>
      </div>
      <p class="quiet">
        On {listeners.join(", ")}
        {backends.length > 0 && `, to ${backends.join(", ")}`}
        {example && !change && (
          <>
            . Try <Example request={example} isLinked />
          </>
        )}
      </p>
      {unreachable && <p>{sentence(`no request reaches it: ${unreachable}`)}.</p>}
      <Notes tone="bad" lines={drift} />
      <div class="columns">
        <Entries title="Authentication" entries={auth} none="None" />
        <Entries title="Limits" entries={limits} none="None" />
        <Entries title="Overridden" entries={overridden} />
      </div>
    </div>
  );
}
