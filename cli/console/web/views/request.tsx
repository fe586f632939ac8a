import type { VNode } from "preact";
import { unique } from "../../../../shared/util/collections.ts";
import type { TraceView } from "../../request.ts";
import { linkWith, queryOf } from "../address.ts";
import { useLive } from "../live.ts";
import { Answered, Badge, Card, Empty, Form, Name, sentence } from "../parts.tsx";
import { describeRequest, Entries, Example, Notes } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const AUTHENTICATED = {
  yes: ["good", "needs credentials"],
  maybe: ["warn", "may need credentials"],
  no: ["warn", "needs no credentials"],
} as const;
const COUNTS = {
  yes: ["good", "counts it"],
  maybe: ["info", "may count it"],
  no: ["plain", "does not count it"],
} as const;

export function Request(props: ViewProps): VNode {
  return props.change ? <Examples {...props} /> : <Typed {...props} />;
}

function Typed({ overview, params }: ViewProps): VNode {
  const { method = "GET", url, headers, auth, sourceAddress } = params;
  const live = useLive<TraceView[]>(url && `api/request?${queryOf({ method, url, headers, auth, sourceAddress })}`);
  const example = overview.traffic.value?.routes.flatMap(({ rules }) => rules).find((rule) => rule.example)?.example;
  return (
    <>
      <Form key={queryOf(params)}>
        <div class="line">
          <select name="method" aria-label="Method">
            {unique([...METHODS, method]).map((one) => (
              <option key={one} selected={one === method}>
                {one}
              </option>
            ))}
          </select>
          <input
            name="url"
            aria-label="URL"
            placeholder="https://api.example.com/toys"
            defaultValue={url}
            required
            spellcheck={false}
          />
          <button type="submit">Explain</button>
        </div>
        <div class="columns">
          <label>
            Headers, one on each line
            <textarea name="headers" rows={2} placeholder="x-user: alice" defaultValue={headers} spellcheck={false} />
          </label>
          <label>
            What Authorino knows of the caller
            <textarea
              name="auth"
              rows={2}
              placeholder="{identity: {user: alice}}"
              defaultValue={auth}
              spellcheck={false}
            />
          </label>
          <label>
            The client's address
            <input name="sourceAddress" placeholder="203.0.113.7" defaultValue={sourceAddress} />
          </label>
        </div>
      </Form>
      {url ? (
        <Answered live={live}>{(traces) => <Traces traces={traces} />}</Answered>
      ) : (
        <Empty title="Type a request">
          Nothing is sent to the gateway. {example && "For example: "}
          <Example request={example} isLinked />
        </Empty>
      )}
    </>
  );
}

function Examples({ change, params }: ViewProps): VNode {
  const examples = change?.examples ?? [];
  const chosen = examples[Number(params.example ?? 0)];
  if (!chosen)
    return <Empty title="No request shows a change">To type one of your own, run sluice ui -f on the files.</Empty>;
  return (
    <>
      <nav class="choices stacked" aria-label="requests">
        {examples.map((one, index) => (
          <a key={describeRequest(one.request)} href={linkWith({ example: `${index}` })} aria-current={one === chosen}>
            {describeRequest(one.request)}
          </a>
        ))}
      </nav>
      <div class="columns sides">
        {(["before", "after"] as const).map((side) => (
          <div key={side}>
            <h4>{side}</h4>
            <Traces traces={chosen[side]} />
          </div>
        ))}
      </div>
    </>
  );
}

function Traces({ traces }: { traces: TraceView[] }): VNode {
  if (traces.length === 0) return <Empty title="No gateway takes it">No route has this hostname.</Empty>;
  return (
    <>
      {traces.map((trace) => (
        <Trace key={trace.gateway} {...trace} />
      ))}
    </>
  );
}

function Trace({
  gateway,
  listener,
  rule,
  authenticated,
  remarks,
  auth,
  limits,
  overridden,
  drift,
  rivals,
  rivalCount,
}: TraceView): VNode {
  const [tone, words] = AUTHENTICATED[authenticated];
  const title = rule ? (
    <>
      Served by <Name of={rule} />
    </>
  ) : (
    "No rule matches it"
  );
  return (
    <Card title={title} tone={rule ? "info" : "warn"} aside={rule && <Badge tone={tone}>{words}</Badge>}>
      <div class="row">
        <p class="quiet">
          On <Name of={gateway} />
          {listener && `, listener ${listener}`}
        </p>
        <Notes tone="info" lines={remarks} />
        <Notes tone="bad" lines={drift} />
        {rule && (
          <div class="columns">
            <Entries title="Authentication" entries={auth} none="None" />
            <Entries
              title="Limits"
              entries={limits}
              none="None"
              more={({ counts, values }) => (
                <p class="quiet">
                  <Badge tone={COUNTS[counts][0]}>{COUNTS[counts][1]}</Badge> {values.join("; ")}
                </p>
              )}
            />
            <Entries title="Overridden" entries={overridden} />
          </div>
        )}
      </div>
      {rivalCount > 0 && (
        <div class="row">
          <h4>Why the others lost</h4>
          {rivals.map(({ rule, match, isMet, why }) => (
            <div class="entry" key={rule}>
              <p>
                <Name of={rule} /> <code>{match}</code> {isMet && <Badge tone="info">matches too</Badge>}
              </p>
              <p class="quiet">{sentence(why)}</p>
            </div>
          ))}
          {rivalCount > rivals.length && <p class="quiet">And {rivalCount - rivals.length} that are further off.</p>}
        </div>
      )}
    </Card>
  );
}
