#!/usr/bin/env node
import { Command, InvalidArgumentError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf } from "../shared/errors.ts";

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("A port is a number from 0 to 65535.");
  return Number(text);
}

// Each command loads its own code, so that none pays for another's.
const program = new Command("sluice").description(manifest.description).version(manifest.version);

program
  .command("run")
  .description("watch the cluster of the current kubeconfig and reconcile it, in one process")
  .option("--port <port>", "port of /healthz, /readyz and POST /resync", parsePort, 8080)
  .option("--webhook-port <port>", "reserved for the pod webhook; has no effect", parsePort)
  .option("--tls-cert <file>", "reserved for the pod webhook; has no effect")
  .option("--tls-key <file>", "reserved for the pod webhook; has no effect")
  .action(async (options) => (await import("./run.ts")).run(options));

program
  .command("crds")
  .description("print the CRDs of the kinds that Sluice serves")
  .addHelpText("after", "\nExample:\n  sluice crds | kubectl apply --server-side -f -")
  .action(async () => (await import("./crds.ts")).printCrds());

try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${messageOf(error)}`);
}
