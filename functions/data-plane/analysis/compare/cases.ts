// Divides the requests that two states of one gateway may treat differently, so that each part meets one rule on each side.

import { diffArrays } from "diff";
import { present } from "../../../../shared/util/collections.ts";
import { stringifyJson } from "../../../../shared/util/json.ts";
import type { RuleConfig } from "../../model/config.ts";
import { keyOfLimit } from "../../output/limits.ts";
import { effectOf } from "../../output/wasm/calls.ts";
import type { CompiledMatch } from "../../translate/matches.ts";
import { proxyPortsOf } from "../../translate/plan.ts";
import type { Arrival } from "../proof/domains.ts";
import { keyOfFormula, test } from "../proof/formula.ts";
import { arrivalsAt } from "../proof/regions.ts";
import type { Choice, RequestSet } from "../proof/request-set.ts";
import type { Served } from "../serving.ts";
import type { GatewayView } from "../view.ts";
import { deliveryOf } from "./delivery.ts";

/** A side is undefined if it does not serve these requests. */
export type Case = { before?: Served; after?: Served; requests: RequestSet };

export function casesOn(earlier: GatewayView | undefined, later: GatewayView | undefined): Case[] {
  if (!earlier || !later) {
    const side = later ? "after" : "before";
    return ((earlier ?? later)?.regions.all() ?? []).map(({ requests, ...served }) => ({ [side]: served, requests }));
  }
  return [...arrivalsAt([earlier, later]).flatMap((one) => casesAt(one, earlier, later)), ...respelt(earlier, later)];
}

/** Only the matches that a change touches are looked at. Any other request meets the same match and rule on both sides. */
function casesAt(arrival: Arrival, earlier: GatewayView, later: GatewayView): Case[] {
  const everything = later.regions.everythingAt(arrival);
  const was = earlier.regions.matchesAt(arrival);
  const is = later.regions.matchesAt(arrival);
  const changedMatches = changedAmong(was.all, is.all, (choice, side) => matchKeyOf(choice, side ? later : earlier));
  const changedRules = changedAmong(
    earlier.regions.rulesAt(arrival).all,
    later.regions.rulesAt(arrival).all,
    ({ item }, side) => ruleKeyOf(item.rule, side ? later : earlier, arrival),
  );
  const touched = new Set(changedMatches.map(({ item }) => item));
  for (const start of new Set(changedRules.map((rule) => rule.start)))
    for (const { item } of [...was.near(start), ...is.near(start)]) touched.add(item);

  const pairs = [is, was].flatMap((own) =>
    own.all.flatMap(({ item }, position) => {
      if (!touched.has(item)) return [];
      const taken = own.takenBy(position, everything);
      if (!taken.find()) return [];
      return [...taken.split((own === is ? was : is).near(taken.start))].flatMap(({ item: other, requests }) => {
        if (own === is) return { from: other, to: item, requests };
        return other && touched.has(other) ? [] : { from: item, to: other, requests };
      });
    }),
  );
  return pairs.flatMap(({ from, to, requests }) =>
    earlier.regions
      .servedBy(from, requests)
      .flatMap(({ served: before, requests }) =>
        later.regions.servedBy(to, requests).map(({ served: after, requests }) => ({ before, after, requests })),
      ),
  );
}

/** The items of both lists that are new, gone or moved. `side` is 0 for the first list. */
function changedAmong<Item>(was: Item[], is: Item[], keyOf: (item: Item, side: number) => string): Item[] {
  const [left = [], right = []] = [was, is].map((list, side) => list.map((item) => ({ item, key: keyOf(item, side) })));
  const inLeft = new Set(left.map(({ key }) => key));
  const inRight = new Set(right.map(({ key }) => key));
  const isShared = ({ key }: { key: string }): boolean => inLeft.has(key) && inRight.has(key);
  const comparator = (one: { key: string }, other: { key: string }): boolean => one.key === other.key;
  const moves = diffArrays(left.filter(isShared), right.filter(isShared), { comparator });
  const moved = moves.flatMap(({ added, removed, value }) => (added || removed ? value : []));
  return [...left, ...right]
    .filter((one) => !isShared(one))
    .concat(moved)
    .map(({ item }) => item);
}

function matchKeyOf({ item, formula }: Choice<CompiledMatch>, { router }: GatewayView): string {
  return stringifyJson([keyOfFormula(formula), router.routeNamesOf(item.path)[0], deliveryOf(item)]);
}

/** A stored rule only names its limits and its AuthConfig, so the key has what those hold too. */
function ruleKeyOf({ match, protection }: RuleConfig, { plan, items }: GatewayView, { port }: Arrival): string {
  const { format, authConfigs, lowersHosts } = plan.stored;
  return stringifyJson([
    [format, lowersHosts, proxyPortsOf(plan, port)],
    match.map(({ cel }) => cel),
    effectOf(protection),
    protection.limits.map((limit) => items.get(keyOfLimit(limit))),
    authConfigs.get(protection.auth?.name ?? "")?.spec,
  ]);
}

/** After a move to a provider that does not merge slashes, `//admin` no longer meets the rule for `/admin`. */
function respelt(earlier: GatewayView, later: GatewayView): Case[] {
  if (!earlier.router.mergesSlashes || later.router.mergesSlashes) return [];
  return earlier.regions.all().flatMap(({ requests: merged, ...before }) =>
    present([merged.find()?.request]).flatMap(({ path, method }) => {
      const requests = later.regions
        .everythingAt({ ...merged.arrival, mergesSlashes: false })
        .and([test("path", "exact", `/${path}`), test("method", "exact", method)]);
      return later.regions.serve(requests).map(({ served: after, requests }) => ({ before, after, requests }));
    }),
  );
}
