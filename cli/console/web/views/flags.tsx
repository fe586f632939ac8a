import type { VNode } from "preact";
import type { FlagReport } from "../../../output/flags.ts";
import { Badge, Card, Empty, isFound, Name, Paged, Readable, Search } from "../parts.tsx";
import { Notes } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

const OBJECTS_SHOWN = 20;

export function Flags({ overview, params }: ViewProps): VNode {
  const list = (all: FlagReport[]): VNode => {
    if (all.length === 0)
      return (
        <Empty title="There are no feature flags">Each FeatureFlag, FeatureFlagSource and Flagd appears here.</Empty>
      );
    const found = all
      .filter(({ subject, content }) => isFound(params.q, [subject, ...content]))
      .sort((left, right) => Number(left.accepted) - Number(right.accepted));
    return (
      <>
        <div class="tools">
          <Search params={params} label="Search flags and sources" />
        </div>
        <Paged items={found} size={OBJECTS_SHOWN} params={params}>
          {(shown) => shown.map((one) => <Flag key={one.subject} {...one} />)}
        </Paged>
      </>
    );
  };
  return <Readable part={overview.flags}>{list}</Readable>;
}

function Flag({ subject, accepted, problems, content, outputs }: FlagReport): VNode {
  const aside = <Badge tone={accepted ? "good" : "bad"}>{accepted ? "accepted" : "not accepted"}</Badge>;
  return (
    <Card title={<Name of={subject} />} tone={accepted ? undefined : "bad"} aside={aside}>
      <div class="row">
        <Notes tone="bad" lines={problems} />
        {content.map((line) => (
          <p key={line}>{line}</p>
        ))}
        {outputs.length > 0 && <p class="quiet">Sluice makes {outputs.join(", ")} from it.</p>}
      </div>
    </Card>
  );
}
