#!/usr/bin/env node
import { Command, InvalidArgumentError, Option } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf } from "../shared/errors.ts";

const DEFAULT_PORT = 8080;

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("A port is a number from 0 to 65535.");
  return Number(text);
}

function parseUrl(text: string): URL {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError("A URL starts with http:// or https://.");
  return new URL(text);
}

// Each command loads its own code, so that none pays for another's.
const program = new Command("sluice").description(manifest.description).version(manifest.version);

function watchingCommand(name: string): Command {
  return program
    .command(name)
    .option("--port <port>", "port of /healthz, /readyz and POST /resync", parsePort, DEFAULT_PORT)
    .option("--webhook-port <port>", "serve the pod webhook at /mutate-v1-pod on this port, over TLS", parsePort)
    .option("--tls-cert <file>", "the webhook's certificate, in PEM; reloaded when it changes")
    .option("--tls-key <file>", "its private key");
}

watchingCommand("run")
  .description("watch the cluster of the current kubeconfig and reconcile it, in one process")
  .action(async (flags) => (await import("./hosts.ts")).run(flags));

watchingCommand("watch")
  .description("run the watcher alone, sending to the SQS queue at SLUICE_QUEUE_URL")
  .option("--functions-url <url>", "also pump the queue, or one in memory, to `sluice serve` there", parseUrl)
  .action(async (flags) => (await import("./hosts.ts")).watch(flags));

program
  .command("serve")
  .description("run the functions alone, for `sluice watch --functions-url`")
  .addOption(new Option("--port <port>", "port to listen on").env("PORT").argParser(parsePort).default(DEFAULT_PORT))
  .action(async (flags) => (await import("./hosts.ts")).serve(flags));

program
  .command("resync")
  .description("run everything, one function or one key again")
  .argument("[function]")
  .argument("[key]")
  .addOption(
    new Option("--url <url>", "of the watcher, with SLUICE_TOKEN, or a Lambda Function URL, with AWS credentials")
      .argParser(parseUrl)
      .default(new URL(`http://127.0.0.1:${DEFAULT_PORT}`)),
  )
  .addHelpText("after", "\nExample:\n  sluice resync limitador kuadrant-system/limitador")
  .action(async (name, key, flags) => (await import("./resync.ts")).resync(name, key, flags));

program
  .command("dead-letters")
  .description("list the dead letters of the SQS queue at SLUICE_QUEUE_URL")
  .option("--redrive", "queue them again")
  .action(async (flags) => (await import("./dead-letters.ts")).deadLetters(flags));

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
