// How a rule's protection is shown, wherever it appears.
import type { ComponentChildren, VNode } from "preact";
import type { Entry, PolicyView, RouteView, RuleView, TypedRequest } from "../traffic.ts";
import { linkTo } from "./address.ts";
import { Badge, Name, sentence, type Tone } from "./parts.tsx";

export const STANDINGS: Record<PolicyView["standing"], [Tone, string]> = {
  enforced: ["good", "enforced"],
  shadow: ["info", "shadow mode"],
  degraded: ["warn", "has a problem"],
  notEnforced: ["bad", "not enforced"],
};

/** The texts by which a search finds a route. */
export function wordsOf({ id, gateways, hostnames, policies, rules }: RouteView): string[] {
  const entries = rules.flatMap(({ auth, limits, overridden }) => [...auth, ...limits, ...overridden]);
  return [
    ...[id, ...gateways, ...hostnames, ...policies.map((one) => one.id)],
    ...rules.flatMap((rule) => [rule.id, ...rule.matches, ...rule.backends]),
    ...entries.flatMap(({ name, policy }) => [name, policy]),
  ];
}

export function RuleBadges({ rule: { unreachable, admitsAny, open, unlimited, drift } }: { rule: RuleView }): VNode {
  if (unreachable) return <Badge>unreachable</Badge>;
  return (
    <>
      {drift.length > 0 && <Badge tone="bad">differs from its policies</Badge>}
      {!admitsAny && <Badge tone="info">denies all</Badge>}
      {admitsAny && (
        <Badge tone={open ? "warn" : "good"}>{open ? (open.isAll ? "open" : "partly open") : "authenticated"}</Badge>
      )}
      {admitsAny && (
        <Badge tone={unlimited ? "warn" : "good"}>
          {unlimited ? (unlimited.isAll ? "unlimited" : "partly limited") : "limited"}
        </Badge>
      )}
    </>
  );
}

export function Entries<One extends Entry>({
  title,
  entries,
  none,
  more,
}: {
  title: string;
  entries: One[];
  none?: string;
  more?(entry: One): ComponentChildren;
}): VNode | null {
  if (entries.length === 0 && !none) return null;
  return (
    <div class={`entries ${title.toLowerCase()}`}>
      <h4>{title}</h4>
      {entries.length === 0 && <p class="quiet">{none}</p>}
      {entries.map((entry) => (
        <div class="entry" key={`${entry.policy} ${entry.name} ${entry.text}`}>
          <p>
            <strong>{entry.name}</strong> {entry.text}
          </p>
          <p class="quiet">
            from <Name of={entry.policy} />
            {entry.remark && `, ${entry.remark}`}
          </p>
          {more?.(entry)}
        </div>
      ))}
    </div>
  );
}

export function Notes({ lines, tone }: { lines: string[]; tone: Tone }): VNode | null {
  return lines.length === 0 ? null : (
    <ul class={`notes ${tone}`}>
      {lines.map((line) => (
        <li key={line}>{sentence(line)}</li>
      ))}
    </ul>
  );
}

export function describeRequest({ method, url, headers }: TypedRequest): string {
  return `${method} ${url}${headers ? ` with ${headers.replaceAll("\n", ", ")}` : ""}`;
}

export function Example({ request, isLinked }: { request?: TypedRequest; isLinked: boolean }): VNode | null {
  if (!request) return null;
  const text = <code>{describeRequest(request)}</code>;
  return isLinked ? <a href={linkTo("request", request)}>{text}</a> : text;
}
