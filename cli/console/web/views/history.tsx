import type { VNode } from "preact";
import type { HistoryItem } from "../../../../shared/api/history.ts";
import { groupBy } from "../../../../shared/util/collections.ts";
import { Badge, Card, Choices, Empty, isFound, Name, Paged, Problem, Search, Time } from "../parts.tsx";
import type { ViewProps } from "../view.ts";

const EDITS_SHOWN = 25;
const RULES_SHOWN = 3;
const TONES = { gained: "good", changed: "info", lost: "bad", removed: "plain" } as const;

export function History({ overview: { history }, params }: ViewProps): VNode {
  if (!history) return <Empty title="Files have no history">Run sluice ui without -f to see that of a cluster.</Empty>;
  const { items, errors, since } = history;
  const found = items.filter(
    ({ subject, name, object, manager, rules = [] }) =>
      (params.show ?? subject) === subject && isFound(params.q, [name, object, manager, ...rules]),
  );
  const edits = [...groupBy(found, ({ time, object, manager }) => `${time} ${object} ${manager}`)].reverse();
  return (
    <>
      {errors.map((error) => (
        <Problem key={error}>{error}</Problem>
      ))}
      <div class="tools">
        <Search params={params} label="Search objects, rules and field managers" />
        <Choices
          name="show"
          params={params}
          choices={[
            ["", "All"],
            ["limit", "Limits"],
            ["auth", "Authentication"],
            ["release", "Releases"],
          ]}
        />
      </div>
      {items.length === 0 ? (
        errors.length === 0 && (
          <Empty title="No change is recorded">
            {since ? (
              <>
                The record began at <Time iso={since} />.
              </>
            ) : (
              "Sluice begins the record once there is a Kuadrant and a gateway."
            )}
          </Empty>
        )
      ) : (
        <Paged items={edits} size={EDITS_SHOWN} params={params}>
          {(shown) => shown.map(([key, same]) => <Edit key={key} items={same} />)}
        </Paged>
      )}
    </>
  );
}

function Edit({ items }: { items: HistoryItem[] }): VNode | null {
  const [first] = items;
  if (!first) return null;
  const { time, object, isDeleted, manager } = first;
  const title = (
    <>
      <Name of={object} /> <span class="quiet">{isDeleted ? "was deleted" : manager && `by ${manager}`}</span>
    </>
  );
  return (
    <Card
      title={title}
      tone={items.some(({ change }) => change === "lost") ? "bad" : undefined}
      aside={<Time iso={time} />}
    >
      {items.map(({ subject, change, name, before, after, rules = [], ruleCount = 0 }) => (
        <div class="row" key={`${name} ${before} ${after} ${rules}`}>
          <p>
            {subject !== "release" && <Badge tone={TONES[change]}>{change}</Badge>} <strong>{name}</strong>{" "}
            {before !== undefined && <del>{before}</del>} {before !== undefined && after !== undefined && "→"}{" "}
            {after !== undefined && <ins>{after}</ins>}
          </p>
          {rules.length > 0 && (
            <p class="quiet">
              On {rules.slice(0, RULES_SHOWN).join(", ")}
              {ruleCount > RULES_SHOWN && ` and ${ruleCount - RULES_SHOWN} more`}
            </p>
          )}
        </div>
      ))}
    </Card>
  );
}
