// What the picture of `sluice topology` says: a panel for each gateway, with a card for each of its routes.
import {
  type Decisions,
  type Limit,
  needsCredentials,
  type RuleState,
  ruleStates,
} from "../../../functions/data-plane/inspect.ts";
import { formatRef, type KubeObject, nameOf } from "../../../shared/api/object.ts";
import { namedTarget, objectNode } from "../../../shared/gateway-api/attachment.ts";
import type { Route } from "../../../shared/gateway-api/graph.ts";
import { groupBy, present, sortBy, unique } from "../../../shared/util/collections.ts";
import { type Standing, standingOf } from "../../on-call/standing.ts";
import { describeDifference, summariseAuth } from "../differences.ts";
import { groupAlike } from "../rules.ts";
import { describeStatus, limitParts } from "../wording.ts";

export type Tone = "limit" | "shadow" | "auth" | "open" | "fault" | "plain";

/** A coloured tag, its text, and smaller text beneath. Without a tag, it is a heading inside a card. */
export type Row = { tag?: string; tone: Tone; text: string; detail?: string };
export type Card = { title: string; subtitle: string; rows: Row[] };

/** `rows` hold for all of its cards. */
export type Panel = Card & { cards: Card[] };

/** Nobody could read more. */
const MOST_CARDS = 200;
const MOST_MATCHES = 3;
const NO_LIMITS: Row = { tag: "open", tone: "open", text: "no limits" };

/** With a `namespace`, only its routes and gateways are drawn. */
export function panelsOf(decisions: Decisions, policies: KubeObject[], namespace?: string): Panel[] {
  const isShown = ({ metadata }: KubeObject): boolean => (namespace ?? metadata.namespace) === metadata.namespace;
  const rules = ruleStates(decisions).filter(
    ({ plan, pathPlan }) => isShown(pathPlan.path.route.object) || isShown(plan.gateway.object),
  );
  const byPlan = groupBy(rules, ({ plan }) => plan);
  const plans = decisions.gateways
    .map(({ target }) => target)
    .filter((plan) => byPlan.has(plan) || isShown(plan.gateway.object));
  const gateways = plans.map((plan): Panel => {
    const { gateway, frozen } = plan;
    const described = (byPlan.get(plan) ?? []).map((rule) => ({ path: rule.pathPlan.path, content: rowsOf(rule) }));
    const byRoute = [...groupBy(described, ({ path }) => path.route)];
    const idOf = (row: Row): string => JSON.stringify(row);
    const isEverywhere = (row: Row): boolean =>
      described.every(({ content }) => content.some((one) => idOf(one) === idOf(row)));
    const common = byRoute.length > 1 ? (described[0]?.content.filter(isEverywhere) ?? []) : [];
    const commonIds = new Set(common.map(idOf));
    const cards = byRoute.map(([route, paths]): Card => {
      const own = paths.map(({ path, content }) => ({
        path,
        content: content.filter((row) => !commonIds.has(idOf(row))),
      }));
      const rows = groupAlike(own).flatMap(({ scope, content }) =>
        present([scope !== undefined && content.length > 0 && heading(scope), ...content]),
      );
      const hostnames = unique(paths.flatMap(({ path }) => path.hostnames)).join(", ");
      return {
        title: route.kind === "HTTPRoute" ? route.name : formatRef(route.object),
        subtitle: `${hostnames} · ${matchesOf(route)}`,
        rows,
      };
    });
    const others = policies.filter(
      (one) =>
        /^(TLS|DNS|Telemetry)/.test(one.kind) && objectNode(namedTarget(one) ?? "") === formatRef(gateway.object),
    );
    const hidden = cards.length - MOST_CARDS;
    const rows = present([
      frozen && ({ tag: "frozen", tone: "fault", text: frozen.message } satisfies Row),
      ...others.map(
        (one): Row => ({
          tag: one.kind.replace("Policy", "").replace("Telemetry", "labels").toLowerCase(),
          tone: isFailing(one) ? "fault" : "plain",
          text: nameOf(one),
        }),
      ),
      common.length > 0 && heading("On every route"),
      ...common,
      hidden > 0 && heading(`${hidden} more routes are not drawn. On a cluster, -n draws one namespace`),
    ]);
    const listeners = gateway.listeners.map(
      ({ name, protocol, port, hostname }) => `${name}: ${protocol} ${hostname}:${port}`,
    );
    const inOrder = sortBy(cards, ({ rows: own, subtitle, title }) => `${own.length > 0 ? 0 : 1} ${title} ${subtitle}`);
    return {
      title: formatRef(gateway.object),
      subtitle: listeners.join(" · "),
      rows,
      cards: inOrder.slice(0, MOST_CARDS),
    };
  });

  const onPaths = new Set(rules.flatMap(({ pathPlan }) => pathPlan.path.nodes));
  const failing = policies.filter((one) => (isShown(one) || onPaths.has(namedTarget(one) ?? "")) && isFailing(one));
  const served = new Set(rules.map(({ pathPlan }) => pathPlan.path.route));
  const unserved = decisions.graph.routes.filter((route) => isShown(route.object) && !served.has(route));
  const policyRows = (standing: Standing, tag: string): Row[] =>
    failing
      .filter((one) => standingOf(one) === standing)
      .map((one) => ({ tag, tone: "fault", text: formatRef(one), detail: describeStatus(one, decisions) }));
  const degraded = policyRows("degraded", "fault");
  const faults = [
    ...policyRows("notEnforced", "off"),
    ...unserved.map(
      ({ object }): Row => ({
        tag: "off",
        tone: "fault",
        text: formatRef(object),
        detail: "no listener of any gateway takes it",
      }),
    ),
  ];
  return present([
    ...gateways,
    faults.length > 0 && { title: "Not enforced", subtitle: "", rows: faults.slice(0, MOST_CARDS), cards: [] },
    degraded.length > 0 && {
      title: "In place, with a problem",
      subtitle: "",
      rows: degraded.slice(0, MOST_CARDS),
      cards: [],
    },
  ]);
}

function heading(text: string): Row {
  return { tone: "plain", text };
}

function isFailing(policy: KubeObject): boolean {
  return ["degraded", "notEnforced"].includes(standingOf(policy));
}

function rowsOf({ stored: { auth, limits }, differences }: RuleState): Row[] {
  const isOpen = !auth || needsCredentials(auth) === "no";
  const faults = differences.map((difference): Row => {
    const { subject, name, after } = describeDifference(difference);
    const state = { gained: "is not in force", changed: "is out of date", lost: "is no longer wanted" }[
      difference.before && difference.after ? "changed" : difference.change
    ];
    return {
      tag: "off",
      tone: "fault",
      text: present([subject, name, state]).join(" "),
      detail: after && shortened(after),
    };
  });
  return [
    {
      tag: isOpen ? "open" : "auth",
      tone: isOpen ? "open" : "auth",
      text: auth ? shortened(summariseAuth(auth)) : "no authentication",
    },
    ...(limits.length > 0 ? sortBy(limits, ({ name }) => name).map(limitRow) : [NO_LIMITS]),
    ...faults,
  ];
}

function limitRow(limit: Limit): Row {
  const [rates, ...conditions] = limitParts(limit);
  if (limit.unexported) {
    return {
      tag: "off",
      tone: "fault",
      text: `${limit.name} counts nothing`,
      detail: `no AuthPolicy exports ${limit.unexported} here`,
    };
  }
  const tone = limit.isShadow ? "shadow" : "limit";
  return {
    tag: tone,
    tone,
    text: `${limit.name}: ${rates}`,
    detail: [shortened(conditions.join(", ")), limit.sources[0].metadata.name].filter(Boolean).join(" · "),
  };
}

/** A header's name stands for the expression that reads it. */
function shortened(text: string): string {
  return text.replace(/request\.headers\[['"]([\w-]+)['"]\]/g, "$1");
}

function matchesOf(route: Route): string {
  const all =
    route.kind === "HTTPRoute"
      ? route.spec.rules.flatMap(({ matches }) => matches.map(({ path }) => path.value))
      : route.spec.rules.flatMap(({ matches }) => matches.flatMap(({ method }) => method?.service ?? []));
  const distinct = unique(all);
  return present([...distinct.slice(0, MOST_MATCHES), distinct.length > MOST_MATCHES && "..."]).join(" ");
}
