// A real Prometheus on loopback. It scrapes one exporter, whose gauges the tests set.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { endProcess, freePort, spawnLogged, until } from "../../scripts/sandbox/processes.ts";
import { rig } from "./rigs.ts";

export async function startPrometheus(folder) {
  const gauges = new Map();
  const exporter = createServer((_request, response) => {
    response.setHeader("content-type", "text/plain; version=0.0.4");
    response.end([...gauges].map((gauge) => `${gauge.join(" ")}\n`).join(""));
  });
  await once(exporter.listen(0, "127.0.0.1"), "listening");
  const config = join(folder, "prometheus.yml");
  const job = {
    job_name: "shop",
    scrape_interval: "200ms",
    static_configs: [{ targets: [`127.0.0.1:${exporter.address().port}`] }],
  };
  writeFileSync(config, JSON.stringify({ scrape_configs: [job] }));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(folder, address)}`,
    `--web.listen-address=${address}`,
  ];
  const server = spawnLogged(rig("prometheus"), flags, join(folder, "prometheus.log"), {});
  const url = `http://${address}`;
  return {
    url,
    /** Resolves once a query finds the value. */
    async set(series, value) {
      gauges.set(series, value);
      await until(`Prometheus to scrape ${series}`, async () => {
        const { data } = await (await fetch(`${url}/api/v1/query?${new URLSearchParams({ query: series })}`)).json();
        return data.result[0]?.value[1] === String(value);
      });
    },
    async stop() {
      await endProcess(server);
      exporter.close().closeAllConnections();
    },
  };
}
