// What is wrong with the user's objects, once the functions have settled.
import { type Decisions, reviewPoliciesAndRoutes } from "../../functions/data-plane/inspect.ts";
import { reviewLimits } from "../../functions/limitador/inspect.ts";
import { kinds } from "../../shared/api/kinds.ts";
import { formatRef, type Ref } from "../../shared/api/object.ts";
import type { Problem } from "../../shared/api/problem.ts";
import { formatField } from "../../shared/util/errors.ts";
import type { Preview } from "./preview.ts";
import { reviewWorkload } from "./workloads.ts";

export async function review(preview: Preview, decisions: Decisions): Promise<void> {
  const { findings } = preview;
  for (const message of preview.errors()) findings.add({ severity: "error", message });

  const isUsers = (object: Ref): boolean => findings.originOf(object) !== undefined;
  const reviewed = [
    ...reviewPoliciesAndRoutes(decisions, isUsers),
    ...preview.objects.filter(({ kind }) => kind === kinds.Limitador.kind).flatMap(reviewLimits),
  ];
  // A condition adds nothing if the review has already named the field that causes it.
  const idOf = ({ object, field }: Problem): string => `${formatRef(object)} ${formatField(field)}`;
  const named = new Set(reviewed.map(idOf));
  const reported = preview.problems().filter((problem) => isUsers(problem.object) && !named.has(idOf(problem)));
  for (const problem of [...reviewed, ...reported]) findings.report(problem);
  for (const [workload, pod] of preview.pods)
    for (const problem of await reviewWorkload(preview, workload, pod)) findings.report(problem);
}
