import pMap from "p-map";
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { contextNames, localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { unique } from "../../shared/util/collections.ts";
import { messageOf } from "../../shared/util/errors.ts";
import { attentionOn } from "../on-call/attention.ts";
import { type ClusterStatus, describeStatuses } from "../output/status.ts";
import { print, printJson } from "../output/terminal.ts";

const CLUSTERS_AT_ONCE = 8;

type Flags = { kubeconfig?: string; contexts: string[]; allContexts?: boolean; output: "text" | "json" };

/** Exits with 1 if anything needs attention, as a cluster does that cannot be reached. If none can be, it exits with 2. */
export async function status({ kubeconfig, contexts, allContexts, output }: Flags): Promise<void> {
  const names = allContexts ? contextNames(kubeconfig) : unique(contexts);
  let unreached = 0;
  const statusOf = async (context: string | undefined): Promise<ClusterStatus> => {
    try {
      const config = localKubeconfig(kubeconfig, context);
      const items = await attentionOn(new ApiClient(new Connection(config)));
      return { context: config().identity.context, needsAttention: items.some(({ type }) => type !== "Note"), items };
    } catch (error) {
      if (context === undefined) throw error;
      unreached += 1;
      return { context, needsAttention: true, items: [{ type: "NotChecked", message: messageOf(error) }] };
    }
  };
  const clusters = await pMap(names.length > 0 ? names : [undefined], statusOf, { concurrency: CLUSTERS_AT_ONCE });
  if (output === "json") printJson({ clusters });
  else print(process.stdout, describeStatuses(clusters), (line) => (line.startsWith(" ") ? undefined : "bold"));
  process.exitCode = unreached === clusters.length ? 2 : Number(clusters.some(({ needsAttention }) => needsAttention));
}
