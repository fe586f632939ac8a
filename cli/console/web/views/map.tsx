import type { VNode } from "preact";
import type { RouteView, Traffic } from "../../traffic.ts";
import { linkWith } from "../address.ts";
import { type Box, Diagram, type Link } from "../diagram.tsx";
import { Card, Choices, count, Empty, isFound, Paged, Readable, Search, type Tone } from "../parts.tsx";
import { STANDINGS, wordsOf } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

/** More would not be readable. The squares show all the routes. */
const ROUTES_DRAWN = 12;

/** In the order in which routes are drawn. */
const GROUPS: [Tone, string][] = [
  ["bad", "With a problem"],
  ["warn", "Open and unlimited"],
  ["info", "Open, with limits"],
  ["good", "Authenticated"],
  ["plain", "Serving nothing"],
];

function toneOf({ policies, rules }: RouteView): Tone {
  if (policies.some(({ standing }) => standing === "notEnforced") || rules.some(({ drift }) => drift.length > 0))
    return "bad";
  if (rules.some(({ open, unlimited }) => open && unlimited?.isAll)) return "warn";
  if (rules.some(({ open }) => open)) return "info";
  return rules.some(({ admitsAny }) => admitsAny) ? "good" : "plain";
}

export function TrafficMap({ overview, params, change }: ViewProps): VNode {
  const draw = ({ gateways, routes }: Traffic): VNode => {
    if (gateways.length === 0)
      return <Empty title="There is no gateway">Routes and policies appear here once a Gateway exists.</Empty>;
    const found = routes.filter((route) =>
      params.route ? route.id === params.route : isFound(params.q, wordsOf(route)),
    );
    const groups = GROUPS.map(([tone, label]) => ({
      tone,
      label,
      own: found.filter((route) => toneOf(route) === tone),
    }));
    const chosen = groups.flatMap(({ tone, own }) => ((params.show ?? tone) === tone ? own : []));
    const changed = new Set(change?.changedRules.map((rule) => rule.replace(/#.*/, "")));
    const changedFirst = chosen.toSorted((left, right) => Number(changed.has(right.id)) - Number(changed.has(left.id)));
    const choices = groups.flatMap(({ tone, label, own }): [string, VNode][] =>
      own.length > 0 ? [[tone, <span key={tone} class={`dotted ${tone}`}>{`${label} ${own.length}`}</span>]] : [],
    );
    const idle =
      params.q || params.show || params.route
        ? []
        : gateways.filter(({ id }) => !routes.some((one) => one.gateways.includes(id)));
    return (
      <>
        <div class="tools">
          {params.route ? (
            <a href={linkWith({ route: undefined })}>Show all routes</a>
          ) : (
            <Search params={params} label="Search routes, hosts and policies" />
          )}
          <Choices name="show" params={params} choices={[["", `All ${found.length}`], ...choices]} />
        </div>
        {chosen.length > ROUTES_DRAWN && <Squares gateways={gateways} routes={chosen} />}
        {routes.length === 0 ? (
          <Diagram {...graphOf(gateways, [], changed)} />
        ) : (
          <Paged items={changedFirst} size={ROUTES_DRAWN} params={params}>
            {(shown) => {
              const used = gateways.filter(({ id }) => shown.some((route) => route.gateways.includes(id)));
              return <Diagram {...graphOf([...used, ...idle], shown, changed)} />;
            }}
          </Paged>
        )}
      </>
    );
  };
  return <Readable part={overview.traffic}>{draw}</Readable>;
}

/** One square for each route. The search and the diagram lead to the same routes by keyboard. */
function Squares({ gateways, routes }: Traffic): VNode {
  return (
    <div class="grid">
      {gateways.flatMap(({ id }) => {
        const own = routes.filter((route) => route.gateways.includes(id));
        return own.length === 0 ? (
          []
        ) : (
          <Card
            key={id}
            title={<a href={linkWith({ q: id })}>{id}</a>}
            aside={<span class="quiet">{count(own.length, "route")}</span>}
          >
            <div class="squares" aria-hidden="true">
              {own.map((route) => (
                <a
                  key={route.id}
                  class={`square ${toneOf(route)}`}
                  href={linkWith({ route: route.id })}
                  title={route.id}
                  tabIndex={-1}
                >
                  {route.id}
                </a>
              ))}
            </div>
          </Card>
        );
      })}
    </div>
  );
}

function graphOf(
  gateways: Traffic["gateways"],
  routes: RouteView[],
  changed: Set<string>,
): { boxes: Box[]; links: Link[] } {
  const policies = [...gateways, ...routes].flatMap((target) => target.policies);
  return {
    boxes: [
      ...gateways.map(
        ({ id, listeners, frozen }): Box => ({
          id,
          tone: frozen ? "bad" : "plain",
          caption: frozen ? "frozen" : count(listeners.length, "listener"),
          tip: frozen ?? listeners.join("\n"),
        }),
      ),
      ...routes.map(
        (route): Box => ({
          id: route.id,
          tone: toneOf(route),
          caption: changed.has(route.id) ? "changed" : count(route.rules.length, "rule"),
          tip: route.hostnames.join("\n"),
        }),
      ),
      ...policies.map(
        ({ id, standing, status }): Box => ({
          id,
          tone: STANDINGS[standing][0],
          caption: STANDINGS[standing][1],
          tip: status,
          isPolicy: true,
        }),
      ),
    ],
    links: [
      ...gateways.flatMap(({ id, policies }) =>
        policies.map((policy) => ({ from: policy.id, to: id, isPolicy: true })),
      ),
      ...routes.flatMap(({ id, gateways, policies }) => [
        ...gateways.map((from) => ({ from, to: id })),
        ...policies.map((policy) => ({ from: id, to: policy.id, isPolicy: true })),
      ]),
    ],
  };
}
