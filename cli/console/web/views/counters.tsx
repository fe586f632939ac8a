import type { VNode } from "preact";
import { groupBy } from "../../../../shared/util/collections.ts";
import type { Usage } from "../../../on-call/usage.ts";
import type { UsageView } from "../../app.ts";
import { linkWith, type Params, queryOf } from "../address.ts";
import { useLive } from "../live.ts";
import { Answered, age, Badge, Card, count, Empty, Form, Meter, Name, Paged, Problem } from "../parts.tsx";
import type { ViewProps } from "../view.ts";

/** Each look asks Limitador once for each route. */
const PAUSE_MS = 3000;
const LIMITS_SHOWN = 20;
const COUNTERS_SHOWN = 10;

/** The value may be an API key, so only its masked form gets into the address. */
async function search({ value = "" }: Params): Promise<void> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(value));
  const hex = new DataView(digest).getUint32(0).toString(16).padStart(8, "0");
  location.assign(linkWith({ value: /^(sha256:\w{8})?$/.test(value) ? value : `sha256:${hex}` }));
}

export function Counters({ overview, params }: ViewProps): VNode {
  const live = useLive<UsageView>(
    overview.isCluster ? `api/usage?${queryOf({ value: params.value })}` : undefined,
    PAUSE_MS,
  );
  if (!overview.isCluster)
    return <Empty title="Files have no counters">Run sluice ui without -f to see those of a cluster.</Empty>;
  const list = ({ counters, counted, errors }: UsageView): VNode => {
    const limits = [
      ...groupBy(counters, ({ policy, limit, route, window }) => `${policy} ${limit} ${route} ${window}`),
    ];
    return (
      <>
        {errors.map((error) => (
          <Problem key={error}>{error}</Problem>
        ))}
        {counted > counters.length && (
          <p class="quiet">
            These are the fullest {counters.length} of {count(counted, "counter")}.
          </p>
        )}
        {counters.length === 0 ? (
          errors.length === 0 && (
            <Empty title="No counter is in use">
              A counter exists from a caller's first request until its window ends.
            </Empty>
          )
        ) : (
          <Paged items={limits} size={LIMITS_SHOWN} params={params}>
            {(shown) => shown.map(([key, same]) => <Limit key={key} counters={same} />)}
          </Paged>
        )}
      </>
    );
  };
  return (
    <>
      <Form key={params.value} onSubmit={search}>
        <div class="line">
          <input
            name="value"
            aria-label="Value"
            placeholder="A user, address or key that counters are kept by"
            defaultValue={params.value}
            autocomplete="off"
          />
          <button type="submit">Find</button>
        </div>
      </Form>
      <Answered live={live}>{list}</Answered>
    </>
  );
}

function Limit({ counters }: { counters: Usage[] }): VNode | null {
  const [first] = counters;
  if (!first) return null;
  const { limit, policy, route, max, unit, window, mode } = first;
  const title = `${limit}: ${Number(max).toLocaleString("en")} ${unit} per ${window}`;
  const aside = (
    <>
      {mode === "shadow" && <Badge tone="info">shadow mode</Badge>}
      <span class="quiet">
        <Name of={policy} /> on {route}
      </span>
    </>
  );
  return (
    <Card title={title} aside={aside}>
      {counters.slice(0, COUNTERS_SHOWN).map((counter) => (
        <Counter key={JSON.stringify([counter.values, counter.pod])} {...counter} />
      ))}
      {counters.length > COUNTERS_SHOWN && <p class="row quiet">And {counters.length - COUNTERS_SHOWN} with less.</p>}
    </Card>
  );
}

function Counter({ values, state, unit, resetsInSeconds, pod, ...counter }: Usage): VNode {
  const used = Number(counter.used);
  const max = Number(counter.max);
  const tone = state === "refused" ? "bad" : state === "wouldBeRefused" ? "info" : used >= 0.8 * max ? "warn" : "good";
  const who = Object.entries(values).map((pair) => pair.join(" = "));
  return (
    <div class="row gauge">
      <code>{who.join(", ") || "everybody"}</code>
      <Meter used={used} max={max} tone={tone} />
      <span>
        {used.toLocaleString("en")} of {max.toLocaleString("en")}{" "}
        {state === "refused" && <Badge tone="bad">refused</Badge>}
        {state === "wouldBeRefused" && (
          <Badge tone="info">{used > max ? `${used - max} ${unit} would have been refused` : "would be refused"}</Badge>
        )}
        <span class="quiet">
          {" "}
          resets in {age(resetsInSeconds)}
          {pod && `, on pod ${pod}`}
        </span>
      </span>
    </div>
  );
}
