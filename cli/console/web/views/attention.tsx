import type { VNode } from "preact";
import type { AttentionGroup, Overview } from "../../overview.ts";
import { linkTo, linkWith, type Params } from "../address.ts";
import { Advice, age, Badge, Card, Empty, Name, Readable, sentence } from "../parts.tsx";
import type { ViewProps } from "../view.ts";

const SHOWN_ITEMS = 10;
const TONES = { error: "bad", warning: "warn", note: "plain" } as const;

export function attentionCount({ attention }: Overview): number {
  return (attention.value ?? []).flatMap(({ severity, items }) => (severity === "note" ? [] : items)).length;
}

export function Attention({ overview, params }: ViewProps): VNode {
  const { gateways = [], routes = [] } = overview.traffic.value ?? {};
  const rules = routes.flatMap((route) => route.rules);
  const tiles: [label: string, number: number, link: string][] = [
    ["Gateway", gateways.length, linkTo("map")],
    ["Route", routes.length, linkTo("rules")],
    ["Open rule", rules.filter(({ open }) => open).length, linkTo("exposure")],
    ["Unlimited rule", rules.filter(({ unlimited }) => unlimited).length, linkTo("exposure", { show: "unlimited" })],
  ];
  return (
    <>
      {overview.traffic.value && (
        <div class="tiles">
          {tiles.map(([label, number, link]) => (
            <a key={label} class="tile" href={link}>
              <strong>{number.toLocaleString("en")}</strong> {number === 1 ? label : `${label}s`}
            </a>
          ))}
        </div>
      )}
      <Readable part={overview.attention}>
        {(groups) => (
          <>
            {attentionCount(overview) === 0 && (
              <Empty title="Nothing needs attention">
                {overview.isCluster
                  ? "Every policy is in place, and no release is held or has failed."
                  : "The files have no errors or warnings."}
              </Empty>
            )}
            <Groups groups={groups} params={params} />
          </>
        )}
      </Readable>
    </>
  );
}

export function Groups({ groups, params }: { groups: AttentionGroup[]; params: Params }): VNode[] {
  return groups.map(({ title, severity, items }) => {
    const shown = params.all === title ? items : items.slice(0, SHOWN_ITEMS);
    return (
      <Card
        key={title}
        title={title}
        tone={TONES[severity]}
        aside={<Badge tone={TONES[severity]}>{items.length}</Badge>}
      >
        {shown.map(({ object, message, seconds, advice = [] }) => (
          <div class="row" key={`${object} ${message}`}>
            {object && (
              <div class="spread">
                <Name of={object} />
                {seconds !== undefined && <span class="quiet">for {age(seconds)}</span>}
              </div>
            )}
            <p>{sentence(message)}</p>
            {advice.map((text) => (
              <Advice key={text} text={text} />
            ))}
          </div>
        ))}
        {shown.length < items.length && (
          <div class="row">
            <a href={linkWith({ all: title })}>Show all {items.length}</a>
          </div>
        )}
      </Card>
    );
  });
}
