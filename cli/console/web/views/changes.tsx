import type { VNode } from "preact";
import type { Report } from "../../report.ts";
import type { Params } from "../address.ts";
import { Badge, Card, Paged, sentence, type Tone } from "../parts.tsx";
import { Groups } from "./attention.tsx";

const GROUPS_SHOWN = 30;
const NAMED_TOGETHER = 20;
const VERDICTS = { same: "good", stronger: "good", weaker: "bad", "may be weaker": "warn" } as const;
const TONES: Record<string, Tone> = { lost: "bad", "perhaps lost": "warn", changed: "info", gained: "good" };

export function Changes({
  report: { verdict, headline, changes, findings },
  params,
}: {
  report: Report;
  params: Params;
}): VNode {
  return (
    <>
      <div class={`verdict ${VERDICTS[verdict]}`}>
        <strong>{verdict.charAt(0).toUpperCase() + verdict.slice(1)}</strong>
        <p>{headline.replace(/ Verdict: .*/, "")}</p>
      </div>
      {changes.length > 0 && (
        <Paged items={changes} size={GROUPS_SHOWN} params={params}>
          {(shown) =>
            shown.map(([first, ...more]) => (
              <Card key={first?.title} title={first?.title} tone={first?.isLoss ? "bad" : undefined}>
                <div class="row">
                  {first?.changes.map(({ word, text }) => (
                    <p key={text}>
                      <Badge tone={TONES[word]}>{word}</Badge> {text}
                    </p>
                  ))}
                  {first?.details.map((detail) => (
                    <p key={detail} class="quiet">
                      {sentence(detail)}
                    </p>
                  ))}
                </div>
                {more.slice(0, NAMED_TOGETHER).map(({ title, details }) => (
                  <p class="row" key={title}>
                    The same on {title} <span class="quiet">{details.join("; ")}</span>
                  </p>
                ))}
                {more.length > NAMED_TOGETHER && <p class="row quiet">And on {more.length - NAMED_TOGETHER} more.</p>}
              </Card>
            ))
          }
        </Paged>
      )}
      <Groups groups={findings} params={params} />
    </>
  );
}
