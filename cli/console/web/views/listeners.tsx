import type { VNode } from "preact";
import { groupBy } from "../../../../shared/util/collections.ts";
import type { ListenerView } from "../../overview.ts";
import { Badge, Card, Empty, isFound, Name, Paged, Readable, Search } from "../parts.tsx";
import type { ViewProps } from "../view.ts";

const LISTENERS_SHOWN = 40;

export function Listeners({ overview, params }: ViewProps): VNode {
  const list = (all: ListenerView[]): VNode => {
    if (all.length === 0)
      return (
        <Empty title="There are no certificates or DNS records">
          A TLSPolicy or a DNSPolicy makes one for each listener of its gateway.
        </Empty>
      );
    const found = all.filter(
      ({ listener, hostname, policy, state }) =>
        (params.of ?? policy) === policy && isFound(params.q, [listener, hostname, policy, state]),
    );
    return (
      <>
        <div class="tools">
          <Search params={params} label="Search hostnames, gateways and policies" />
        </div>
        <Paged items={found} size={LISTENERS_SHOWN} params={params}>
          {(shown) =>
            Array.from(
              groupBy(shown, ({ kind }) => kind),
              ([kind, own]) => (
                <Card key={kind} title={kind === "Certificate" ? "Certificates" : "DNS records"}>
                  {own.map((one) => (
                    <Listener key={one.listener} {...one} />
                  ))}
                </Card>
              ),
            )
          }
        </Paged>
      </>
    );
  };
  return <Readable part={overview.listeners}>{list}</Readable>;
}

function Listener({ listener, hostname, policy, isReady, state, details }: ListenerView): VNode {
  return (
    <div class="row">
      <div class="spread">
        <h3>{hostname}</h3>
        <Badge tone={isReady === undefined ? "plain" : isReady ? "good" : "bad"}>
          {isReady === undefined ? "none" : isReady ? "ready" : "not ready"}
        </Badge>
      </div>
      <p>
        {listener} {state}.
      </p>
      {details.map((line) => (
        <p key={line}>
          <code>{line}</code>
        </p>
      ))}
      {policy && (
        <p class="quiet">
          from <Name of={policy} />
        </p>
      )}
    </div>
  );
}
