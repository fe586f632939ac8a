import { createFleet } from "../../../functions/fleet.ts";
import { createReconcilers } from "../../../functions/index.ts";
import { serveApp } from "../../../infra/hosts/http.ts";
import { servingApp } from "../../../infra/hosts/serving-host.ts";
import { clusterOn } from "../../../shared/fleet/clusters.ts";
import { Connection } from "../../../shared/kube/connection.ts";
import { hasKubeconfig, localKubeconfig } from "../../../shared/kube/local-kubeconfig.ts";
import { closed, type HostFlags, nextStopSignal, startUp, stopOn } from "./process.ts";

export async function serve(flags: HostFlags): Promise<void> {
  const options = startUp();
  const { settings, log } = options;
  const reconcilers = createReconcilers(settings);
  const fleet = createFleet(settings, log);
  // A registry that cannot be read stops the start, like any other bad setting.
  const registered = await fleet?.names();
  const hasOwn = !fleet || hasKubeconfig(flags.kubeconfig ?? flags.context);
  const kubeconfig = hasOwn ? localKubeconfig(flags.kubeconfig, flags.context) : undefined;
  const own = kubeconfig && clusterOn(new Connection(kubeconfig), reconcilers);
  const app = servingApp(options, { own, defaultName: settings.SLUICE_CLUSTER, fleet });

  const stopSignal = nextStopSignal();
  const server = await serveApp(app, flags.port, settings.SLUICE_TOKEN);
  log.info({ ...kubeconfig?.().identity, registered, listening: server.address() }, "started");
  await stopOn(stopSignal, log, () => [closed(server)]);
}
