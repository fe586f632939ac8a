import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Ref, refTo } from "../../shared/api/object.ts";
import { readUsage } from "../on-call/usage.ts";
import { print, printErrors, printJson } from "../output/terminal.ts";
import { describeUsage } from "../output/usage.ts";
import { fromCluster, type Source, type SourceFlags } from "../preview/source.ts";
import { NAMED_POLICIES, type NamedKinds, refNamed } from "./object-names.ts";

const COUNTING_KINDS: NamedKinds = [
  ...NAMED_POLICIES.filter(([{ kind }]) => /RateLimit|Plan/.test(kind)),
  [kinds.Limitador],
];

const USUAL_THRESHOLD = 80;

type Flags = SourceFlags & { threshold?: number; value?: string; showValues?: boolean; output: "text" | "json" };

/** Exits with 1 if some counters could not be read. */
export async function usage(words: string[], flags: Flags): Promise<void> {
  const source = fromCluster(flags);
  const policy = words.length > 0 ? await ownerNamed(words.join(" "), source) : undefined;
  const { threshold = flags.value === undefined ? USUAL_THRESHOLD : 0 } = flags;
  const query = { ...flags, threshold, policy };
  const {
    usage: counters,
    counted,
    errors,
  } = await readUsage(await source.preview.decisions(), source.connection, query);
  if (flags.output === "json") printJson({ counters, errors });
  else {
    const masked = !flags.showValues && counters.some(({ values }) => Object.keys(values).length > 0);
    const total = `${counters.length} of ${counted} counters are at ${threshold}% of their limit or more.`;
    print(process.stdout, [
      ...describeUsage(counters),
      masked ? `${total} Values are masked: --show-values prints them.` : total,
    ]);
  }
  printErrors(errors);
  process.exitCode = Number(errors.length > 0);
}

async function ownerNamed(text: string, { preview, namespace }: Source): Promise<Ref> {
  const named = refNamed(text, COUNTING_KINDS, namespace);
  // A PlanPolicy's limits are those of the RateLimitPolicy of its name.
  const kind = named.kind === kinds.PlanPolicy.kind ? kinds.RateLimitPolicy : named;
  const ref = refTo(kind, named.metadata.namespace, named.metadata.name);
  if (!(await preview.client.get(ref))) throw new Error(`${formatRef(ref)} was not found`);
  return ref;
}
