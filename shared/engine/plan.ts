// Runs the functions that still return chains of plans as steps.
import type { KubeObject } from "../api/object.ts";
import type { NewEvent, Write } from "../kube/writes.ts";
import type { Lookup, Report, StepResults, Steps, WriteResult } from "./steps.ts";

export type OldResultOf = (write: Write) => WriteResult & { error?: string };

export interface Plan extends Report {
  writes: Write[];
  lookups?: Lookup[];
  followUp?(resultOf: OldResultOf, found: ReadonlyMap<Lookup, KubeObject[]>): Plan;
  notices?: NewEvent[];
}

export function* stepsOf(first: Plan): Steps {
  for (let plan: Plan | undefined = first; plan; ) {
    const { resultOf, found }: StepResults = yield { ...plan, reports: [{ ...plan, events: plan.notices }] };
    plan = plan.followUp?.((write) => ({ ...resultOf(write), error: resultOf(write).problem?.message }), found);
  }
}

export function errorsOf(writes: (Write | undefined)[], resultOf: OldResultOf): string[] {
  return writes.flatMap((write) => (write && resultOf(write).error) ?? []);
}
