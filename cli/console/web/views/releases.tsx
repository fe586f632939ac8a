import type { VNode } from "preact";
import type { Release, ReleaseCheck } from "../../../../functions/gates/inspect.ts";
import { Advice, Badge, Card, Choices, Empty, isFound, Paged, Readable, Search, Time, type Tone } from "../parts.tsx";
import { Notes } from "../protection.tsx";
import type { ViewProps } from "../view.ts";

const VERSIONS_SHOWN = 15;
const TONES: Record<string, Tone> = { Succeeded: "good", Failed: "bad", Warning: "warn", Progressing: "info" };

const PHASES: [RegExp, string][] = [
  [/PreDeployTasks/, "Tasks before"],
  [/PreDeployEval/, "Evaluations before"],
  [/PostDeployTasks/, "Tasks after"],
  [/PostDeployEval/, "Evaluations after"],
  [/Promotion/, "Promotion"],
];

/** An app without checks of its own only repeats its workloads. */
function isTelling({ of, phases }: Release): boolean {
  return of === "workload" || phases.some(({ checks }) => checks.length > 0);
}

export function Releases({ overview, params }: ViewProps): VNode {
  const list = (releases: Release[]): VNode => {
    if (releases.length === 0)
      return (
        <Empty title="There is no release">
          A version appears here when a workload with deployment checks starts a pod.
        </Empty>
      );
    const urgency = ({ result, isCurrent }: Release): number =>
      Number(isCurrent) * (result === "Failed" ? 2 : Number(result !== "Succeeded"));
    const found = releases
      .filter(
        (one) =>
          isTelling(one) &&
          (one.isCurrent || params.show === "all") &&
          isFound(params.q, [one.name, one.version, one.result]),
      )
      .sort((left, right) => urgency(right) - urgency(left) || right.startTime.localeCompare(left.startTime));
    return (
      <>
        <div class="tools">
          <Search params={params} label="Search workloads and versions" />
          <Choices
            name="show"
            params={params}
            choices={[
              ["current", "Current versions"],
              ["all", "All versions"],
            ]}
          />
        </div>
        <Paged items={found} size={VERSIONS_SHOWN} params={params}>
          {(shown) =>
            shown.map((release) => <Version key={release.object} {...release} hasTime={overview.isCluster} />)
          }
        </Paged>
      </>
    );
  };
  return <Readable part={overview.releases}>{list}</Readable>;
}

function Version({
  of,
  name,
  version,
  result,
  startTime,
  message,
  phases,
  commands,
  hasTime,
}: Release & { hasTime: boolean }): VNode {
  const title = (
    <>
      <span class="kind">{of}</span> {name} <code>{version}</code>
    </>
  );
  const aside = (
    <>
      {hasTime && <Time iso={startTime} />}
      <Badge tone={TONES[result]}>{result}</Badge>
    </>
  );
  return (
    <Card title={title} tone={TONES[result]} aside={aside}>
      <div class="row">
        <ol class="phases">
          {phases.map(({ name, result, checks }) => {
            const label = PHASES.find(([pattern]) => pattern.test(name))?.[1];
            return label && checks.length === 0 ? null : (
              <li key={name} class={TONES[result] ?? "plain"}>
                <h4>{label ?? "Deployment"}</h4>
                {!label && <Badge tone={TONES[result]}>{result}</Badge>}
                {checks.map((check) => (
                  <Check key={check.definition} {...check} />
                ))}
              </li>
            );
          })}
        </ol>
        <Notes tone={TONES[result] ?? "plain"} lines={message ? [message] : []} />
        {hasTime && commands.map((text) => <Advice key={text} text={text} />)}
      </div>
    </Card>
  );
}

function Check({ definition, result, remarks, objectives }: ReleaseCheck): VNode {
  return (
    <div class="entry">
      <p>
        <strong>{definition}</strong> <Badge tone={TONES[result]}>{result}</Badge>
      </p>
      {objectives.map(({ metric, value, status, message }) => (
        <p key={metric} class="quiet">
          {metric} {value && <strong class={`measured ${TONES[status] ?? ""}`}>{value}</strong>}{" "}
          {status !== "Succeeded" && message}
        </p>
      ))}
      {remarks.map((remark) => (
        <p key={remark} class="quiet">
          {remark}
        </p>
      ))}
    </div>
  );
}
