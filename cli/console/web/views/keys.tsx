import type { VNode } from "preact";
import type { Customer, Quota } from "../../../on-call/customer.ts";
import { queryOf } from "../address.ts";
import { useLive } from "../live.ts";
import { Answered, age, Badge, Card, Empty, Form, Meter, Name, Problem } from "../parts.tsx";
import { Notes } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

const PAUSE_MS = 3000;
const MOST_SHOWN = 20;
const KEPT_BY = { key: "", everybody: ", shared by all callers", request: ", not counted by its key" };

export function Keys({ params: { namespace = "kuadrant-system", name } }: ViewProps): VNode {
  const live = useLive<Customer>(name && `api/key?${queryOf({ namespace, name })}`, PAUSE_MS);
  return (
    <>
      <Form key={`${namespace}/${name}`}>
        <div class="line">
          <input name="namespace" aria-label="Namespace" defaultValue={namespace} required />
          <input
            name="name"
            aria-label="Secret"
            placeholder="The name of the key's Secret"
            defaultValue={name}
            required
          />
          <button type="submit">Look up</button>
        </div>
      </Form>
      {name ? (
        <Answered live={live}>{(customer) => <Key {...customer} masked={customer.key} />}</Answered>
      ) : (
        <Empty title="Name the Secret of an API key">The key itself is never shown.</Empty>
      )}
    </>
  );
}

function Key({ subject, masked, isSeen, uses, quotas, errors }: Customer & { masked?: string }): VNode {
  const aside = (
    <>
      {masked && <code>{masked}</code>}
      <Badge tone={isSeen ? "good" : "bad"}>Authorino {isSeen ? "sees" : "does not see"} it</Badge>
    </>
  );
  return (
    <>
      <Card title={<Name of={subject} />} tone={isSeen ? "good" : "bad"} aside={aside}>
        {uses.length === 0 && <p class="row">No apiKey rule that a gateway has stored selects its labels.</p>}
        {uses.map(({ rules, policy, expects, tier, problem }) => (
          <div class="row" key={`${rules}`}>
            <div class="spread">
              <p>
                <Name of={policy} /> expects {expects}.
              </p>
              {tier !== undefined && <Badge tone={tier ? "info" : "warn"}>{tier ? `tier ${tier}` : "no tier"}</Badge>}
            </div>
            <Notes tone="bad" lines={problem ? [problem] : []} />
            <p class="quiet">
              On {rules.slice(0, MOST_SHOWN).join(", ")}
              {rules.length > MOST_SHOWN && ` and ${rules.length - MOST_SHOWN} more`}
            </p>
          </div>
        ))}
      </Card>
      {errors.map((error) => (
        <Problem key={error}>{error}</Problem>
      ))}
      {quotas.length > 0 && (
        <Card
          title="Quotas"
          aside={quotas.length > MOST_SHOWN && <span class="quiet">The fullest of {quotas.length}</span>}
        >
          {quotas.slice(0, MOST_SHOWN).map((quota) => (
            <QuotaRow key={JSON.stringify([quota.policy, quota.limit, quota.route, quota.window])} {...quota} />
          ))}
        </Card>
      )}
    </>
  );
}

function QuotaRow({ policy, limit, route, mode, unit, window, max, keptBy, remaining, resetsInSeconds }: Quota): VNode {
  return (
    <div class="row gauge">
      <span>
        <strong>{limit}</strong>{" "}
        <span class="quiet">
          <Name of={policy} /> on {route}
        </span>
      </span>
      {remaining === undefined ? (
        <span />
      ) : (
        <Meter used={max - remaining} max={max} tone={remaining > 0 ? "good" : "bad"} />
      )}
      <span>
        {remaining !== undefined && `${remaining.toLocaleString("en")} left of `}
        {max.toLocaleString("en")} {unit} per {window}
        <span class="quiet">
          {KEPT_BY[keptBy]}
          {resetsInSeconds !== undefined && `, resets in ${age(resetsInSeconds)}`}
          {mode === "shadow" && ", in shadow mode"}
        </span>
      </span>
    </div>
  );
}
