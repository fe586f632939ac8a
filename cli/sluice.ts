#!/usr/bin/env node
import { Command, InvalidArgumentError, Option } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf } from "../shared/util/errors.ts";

const DEFAULT_PORT = 8080;
const CONSOLE_PORT = 7584;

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

function parsePercent(text: string): number {
  if (!/^\d{1,3}%?$/.test(text)) throw new InvalidArgumentError("A percentage is a whole number, such as 80.");
  return Number.parseInt(text, 10);
}

// Each command imports its code on demand, which keeps the start of the others quick.
const program = new Command("sluice")
  .description(manifest.description)
  .version(manifest.version)
  .option("--kubeconfig <file>", "the kubeconfig, in place of KUBECONFIG or ~/.kube/config")
  .option("--context <name>", "the context of the kubeconfig to use")
  .configureHelp({ showGlobalOptions: true });

/** Every `--context`. Only `status` takes several, and the other commands use the last. */
const contexts: string[] = [];
program.on("option:context", (name) => contexts.push(name));

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  sluice ${line}`).join("\n")}`;
const output = (help: string, formats: string[]): Option =>
  new Option("-o, --output <format>", help).choices(formats).default("text");
const withGlobals = <Flags>(flags: Flags): Flags => ({ ...program.opts(), ...flags });

function readingCommand(name: string, needsFiles = false): Command {
  const help = "a YAML or JSON file, a folder of them, or - for standard input; repeatable";
  return program
    .command(name)
    .addOption(new Option("-f, --filename <path>", help).argParser(repeated).makeOptionMandatory(needsFiles))
    .option("-n, --namespace <name>", "the namespace of objects that do not name one")
    .option("--kustomize-options <flags>", "more flags for kustomize build, such as --enable-helm");
}

program.addHelpText("after", examples("plan -f manifests/", "diff", "explain GET https://api.example.com/toys", "run"));

readingCommand("plan", true)
  .description("show what Sluice would make of some files, without a cluster")
  .option("--against <path>", "the files as they were: show only what the change means; repeatable", repeated)
  .addOption(
    output("yaml or json for the objects that it would write; with --against, markdown, html or json", [
      "text",
      "yaml",
      "json",
      "markdown",
      "html",
    ]),
  )
  .option("--strict", "exit with 1 on warnings too and, with --against, if a limit, auth or check is or may be lost")
  .addHelpText(
    "after",
    examples(
      "plan -f gateway.yaml -f policies/ -n shop",
      "plan -f - -o json < all.yaml",
      "plan -f manifests/ --against ../main/manifests/ -o markdown",
    ),
  )
  .action(async (flags) => (await import("./commands/plan.ts")).plan(flags));

/** For the commands whose exit code 1 is an answer. An error, a bad flag included, then exits with 2. */
function exitingWithTwo(command: Command): (error: unknown) => void {
  command.exitOverride(({ exitCode }) => process.exit(exitCode && 2));
  return (error) => command.error(`error: ${messageOf(error)}`);
}

const testCommand = readingCommand("test");
const failTest = exitingWithTwo(testCommand);
testCommand
  .description("check expectations about requests against some manifests, or a cluster")
  .argument("<tests...>", "files of tests, or folders of them")
  .addOption(output("words, or a JUnit report", ["text", "junit"]))
  .addHelpText(
    "after",
    examples("test tests/ -f manifests/", "test orders.test.yaml -f manifests/ -o junit > report.xml"),
  )
  .addHelpText("after", "\nExits with 0 if every test passes, 1 if one fails, and 2 on an error.")
  .action(async (paths, flags) => (await import("./commands/test.ts")).test(paths, withGlobals(flags)).catch(failTest));

const diffCommand = readingCommand("diff");
const failDiff = exitingWithTwo(diffCommand);
diffCommand
  .description("show what Sluice would change in a cluster, and what blocks a take-over; writes nothing")
  .addHelpText("after", examples("diff --context prod", "diff -f policy.yaml"))
  .addHelpText("after", "\nExits with 0 for no change, 1 for some, and 2 on an error.")
  .action(async (flags) => (await import("./commands/diff.ts")).diff(withGlobals(flags)).catch(failDiff));

readingCommand("explain")
  .description("say why a request is limited, a pod is held or a policy is not enforced, from files or a cluster")
  .argument(
    "<subject...>",
    "[METHOD] URL, or KIND/NAME of a policy, route, gateway, pod, workload, flag or an API key's Secret",
  )
  .option("-H, --header <header>", "a header of the request; repeatable", repeated)
  .option("--source-address <ip>", "the IP address of the request's client")
  .option("--body <text>", "the body of the request")
  .option("--auth <yaml>", "what Authorino knows of the caller, such as {identity: {user: alice}}")
  .addOption(output("words, or the same as data", ["text", "json"]))
  .addHelpText(
    "after",
    examples(
      "explain GET https://api.example.com/toys -H 'x-user: alice' -f manifests/",
      "explain deployment/checkout -n payments",
      "explain ratelimitpolicy/list-toys -n shop",
      "explain secret/acme -n kuadrant-system",
      "explain httproute/toys -n shop -o json",
    ),
  )
  .action(async (words, flags) => (await import("./commands/explain.ts")).explain(words, withGlobals(flags)));

readingCommand("topology")
  .description("draw the gateways, routes and policies, from files or a cluster")
  .addOption(output("a tree, Graphviz text or a picture", ["text", "dot", "svg"]))
  .addHelpText("after", examples("topology -n shop", "topology -f manifests/ -o svg > topology.svg"))
  .action(async (flags) => (await import("./commands/topology.ts")).topology(withGlobals(flags)));

const statusCommand = program.command("status");
const failStatus = exitingWithTwo(statusCommand);
statusCommand
  .description("list what needs attention on a cluster, or on several")
  .option("--all-contexts", "look at every context of the kubeconfig; or repeat --context")
  .addOption(output("one screen, or everything as data", ["text", "json"]))
  .addHelpText("after", examples("status", "status --context prod --context staging", "status --all-contexts -o json"))
  .addHelpText("after", "\nExits with 0 if nothing needs attention, 1 if something does, and 2 on an error.")
  .action(async (flags) =>
    (await import("./commands/status.ts")).status(withGlobals({ ...flags, contexts })).catch(failStatus),
  );

program
  .command("history")
  .description("list what has changed in limits, authentication and releases, when and by whom")
  .argument("[text]", "only the changes whose object, rule, name or field manager has this in it")
  .option("-n, --namespace <name>", "only the changes of this namespace")
  .option("--since <time>", "a time such as 2h, 03:00 or 2026-05-01T03:00Z")
  .option("--until <time>", "the same for the end")
  .addOption(output("words, or the same as data", ["text", "json"]))
  .addHelpText("after", examples("history -n shop", "history --since 02:45 --until 03:15", "history shop/toys -o json"))
  .action(async (text, flags) => (await import("./commands/history.ts")).history(text, withGlobals(flags)));

readingCommand("ui")
  .description("serve a read-only console on loopback, for files or a cluster")
  .option("--port <port>", "the port to listen on, or 0 for any", parsePort, CONSOLE_PORT)
  .addHelpText("after", examples("ui", "ui -f manifests/"))
  .action(async (flags) => (await import("./commands/ui.ts")).ui(withGlobals(flags)));

program
  .command("usage")
  .description("show who is near or over which limit, from Limitador's counters")
  .argument("[policy...]", "KIND/NAME of one policy, or of a Limitador")
  .option("-n, --namespace <name>", "only the policies and routes of this namespace")
  .option(
    "--threshold <percent>",
    "leave out the counters below this part of their limit; 80, or 0 with --value",
    parsePercent,
  )
  .option("--value <text>", "only the counters that are kept by this value, as it is or masked")
  .option("--show-values", "print the values that the counters are kept by, which can be API keys")
  .addOption(output("words, or the same as data", ["text", "json"]))
  .addHelpText("after", examples("usage", "usage rlp/list-toys -n shop --threshold 0 --show-values"))
  .action(async (words, flags) => (await import("./commands/usage.ts")).usage(words, withGlobals(flags)));

function onCallCommand(name: string): Command {
  return program
    .command(name)
    .argument("<object...>", "KIND/NAME of a pod, a workload, or one of Keptn's workloads, apps or their versions")
    .option("-n, --namespace <name>", "its namespace");
}

onCallCommand("retry")
  .description("run the failed checks of a version again, its app's included")
  .addHelpText("after", examples("retry deployment/checkout -n payments", "retry kwv/shop-checkout-1.4.2"))
  .action(async (words, flags) => (await import("./commands/on-call.ts")).retry(words, withGlobals(flags)));

onCallCommand("release")
  .description("let one version through without its checks, and record who did so, when and why")
  .requiredOption("--reason <text>", "why, for the record")
  .addHelpText("after", examples('release deployment/checkout -n payments --reason "the check itself is broken"'))
  .action(async (words, flags) => (await import("./commands/on-call.ts")).release(words, withGlobals(flags)));

function watchingCommand(name: string): Command {
  return program
    .command(name)
    .option("--port <port>", "port of /healthz, /readyz and POST /resync", parsePort, DEFAULT_PORT)
    .option("--webhook-port <port>", "serve the pod webhook at /mutate-v1-pod on this port, over TLS", parsePort)
    .option(
      "--webhook-registration <name>",
      "serve it only at the path in this MutatingWebhookConfiguration, which can hold a secret",
    )
    .option("--tls-cert <file>", "the webhook's certificate, in PEM; reloaded when it changes")
    .option("--tls-key <file>", "its private key");
}

watchingCommand("run")
  .description("watch the cluster of the current kubeconfig and reconcile it, in one process")
  .action(async (flags) => (await import("./commands/hosting/run.ts")).run(withGlobals(flags)));

watchingCommand("watch")
  .description("run the watcher alone, sending to the SQS queue at SLUICE_QUEUE_URL")
  .option("--functions-url <url>", "also pump the queue, or one in memory, to `sluice serve` there", parseUrl)
  .action(async (flags) => (await import("./commands/hosting/watch.ts")).watch(withGlobals(flags)));

program
  .command("serve")
  .description("run the functions alone, for `sluice watch --functions-url`")
  .addOption(new Option("--port <port>", "port to listen on").env("PORT").argParser(parsePort).default(DEFAULT_PORT))
  .action(async (flags) => (await import("./commands/hosting/serve.ts")).serve(withGlobals(flags)));

program
  .command("resync")
  .description("reconcile everything, one function or one key again")
  .argument("[function]")
  .argument("[key]")
  .option("--cluster <name>", "only this cluster, where the functions serve several")
  .option("--wait", "return when the reconciles have finished, with their outcomes; exit with 1 if one failed")
  .addOption(
    new Option("--url <url>", "of the watcher, with SLUICE_TOKEN, or a Lambda Function URL, with AWS credentials")
      .argParser(parseUrl)
      .default(new URL(`http://127.0.0.1:${DEFAULT_PORT}`)),
  )
  .addHelpText("after", examples("resync", "resync --cluster prod", "resync limitador kuadrant-system/limitador"))
  .action(async (name, key, flags) =>
    (await import("./commands/hosting/resync.ts")).resync({ ...flags, function: name, key }),
  );

program
  .command("dead-letters")
  .description("list the dead letters of the SQS queue at SLUICE_QUEUE_URL")
  .option("--cluster <name>", "only those of this cluster")
  .option("--redrive", "queue them again")
  .action(async (flags) => (await import("./commands/hosting/dead-letters.ts")).deadLetters(flags));

program
  .command("join")
  .description("print a script that joins the cluster of --context to functions that serve many; runs nothing")
  .argument("<name>", "the name that the cluster is to have in the registry")
  .option("--image <repository>", "the repository of Sluice's image")
  .option("--chart <reference>", "the chart, such as oci://REPOSITORY/charts/sluice", "infra/chart")
  .option("-n, --namespace <name>", "the namespace of the watcher", "kuadrant-system")
  .option("--set <NAME=VALUE>", "a setting of this cluster; repeatable", repeated)
  .option("--queue-url <url>", "for functions on Lambda: the stack's queue")
  .option("--registry <prefix>", "for functions on Lambda: the stack's registry")
  .option("--functions-url <url>", "for `sluice serve`: where this cluster reaches it")
  .option("--eks <name>", "for an EKS cluster: its name")
  .option("--region <region>", "for an EKS cluster: its region")
  .option("--role <arn>", "for an EKS cluster in another account: the role that the functions assume")
  .option("--server <url>", "for any other cluster: where the functions reach its API server")
  .action(async (name, flags) => (await import("./commands/hosting/join.ts")).join(name, withGlobals(flags)));

program
  .command("bootstrap")
  .description("make the CRDs, the token and the certificate, in the chart's Jobs")
  .argument("<name>", "the name of the chart's Service and webhook registration")
  .requiredOption("-n, --namespace <name>", "the namespace of the release")
  .option("--release <name>", "the Helm release whose CRDs count as Sluice's")
  .option("--crds", "create the CRDs that are missing, and upgrade Sluice's own")
  .option("--token-secret <name>", "put a token in this Secret, unless it has one")
  .option("--tls-secret <name>", "put a certificate in this Secret, unless it has one, and have the webhook trusted")
  .option("--secret-path", "put a secret in the webhook's registered path, unless it has one")
  .action(async (name, flags) => (await import("./commands/hosting/bootstrap.ts")).bootstrap(name, withGlobals(flags)));

program
  .command("crds")
  .description("print the CRDs of the kinds that Sluice serves")
  .addHelpText("after", examples("crds | kubectl apply --server-side -f -"))
  .action(async () => (await import("./commands/hosting/crds.ts")).printCrds());

// EPIPE is no error: a reader such as `head` may close the pipe early.
process.stdout.on("error", (error) =>
  error.code === "EPIPE" ? process.exit() : program.error(`error: ${messageOf(error)}`),
);

try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${messageOf(error)}`);
}
