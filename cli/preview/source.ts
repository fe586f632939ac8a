// Where a command gets its objects: files, or else a cluster.
import { ApiClient } from "../../shared/kube/api-client.ts";
import { Connection } from "../../shared/kube/connection.ts";
import { localKubeconfig } from "../../shared/kube/local-kubeconfig.ts";
import { Preview } from "./preview.ts";

export interface SourceFlags {
  filename?: string[];
  namespace?: string;
  kustomizeOptions?: string;
  kubeconfig?: string;
  context?: string;
}

export type Source = { preview: Preview; namespace: string; connection?: Connection };

export async function fromFilesOrCluster(flags: SourceFlags): Promise<Source> {
  return flags.filename ? fromFiles(flags) : fromCluster(flags);
}

export async function fromFiles({
  filename = [],
  namespace = "default",
  kustomizeOptions,
}: SourceFlags): Promise<Source> {
  const preview = new Preview(undefined);
  await preview.load(filename, { namespace, kustomizeOptions });
  await preview.run();
  return { preview, namespace };
}

/** Nothing has been run on it yet. */
export function fromCluster(flags: SourceFlags): Source & { connection: Connection; context: string } {
  const kubeconfig = localKubeconfig(flags.kubeconfig, flags.context);
  const connection = new Connection(kubeconfig);
  const namespace = flags.namespace ?? kubeconfig().namespace ?? "default";
  return {
    preview: new Preview(new ApiClient(connection)),
    namespace,
    connection,
    context: kubeconfig().identity.context,
  };
}
