// How long the bundles take to load, and `sluice plan` to run.
import { execFileSync } from "node:child_process";
import { stringify } from "yaml";
import { SLUICE_COMMAND } from "../../scripts/sandbox/sandbox.ts";
import { NO_AWS, rig } from "../rigs/rigs.ts";
import { gateway, limit, route, routePolicy } from "../support/objects.ts";
import { median, report } from "./report.ts";

function lambdaLoad(node) {
  const env = { ...NO_AWS, SLUICE_QUEUE_URL: `${NO_AWS.AWS_ENDPOINT_URL}/1/sluice.fifo` };
  const time = (...args) => {
    const began = performance.now();
    execFileSync(node, args, { env });
    return performance.now() - began;
  };
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  const rounds = Array.from({ length: 21 }, () => [time("/dev/null"), time("build/lambda/lambda.mjs")]);
  const [empty, bundle] = [0, 1].map((column) => median(rounds.map((round) => round[column])));
  report(
    `loading the Lambda bundle on Node ${version} (${Math.round(bundle)} ms)`,
    bundle / empty,
    `times an empty Node start (${Math.round(empty)} ms)`,
    { most: 6 },
  );
}

export function commands() {
  for (const node of [process.execPath, rig("node")]) lambdaLoad(node);
  const timeOf = (rounds, args, input = "") =>
    median(
      Array.from({ length: rounds }, () => {
        const began = performance.now();
        execFileSync(process.execPath, args, { input, env: {}, maxBuffer: 2 ** 28 });
        return performance.now() - began;
      }),
    );
  const [empty, help] = [timeOf(21, ["/dev/null"]), timeOf(21, [SLUICE_COMMAND, "--help"])];
  report(`sluice --help (${Math.round(help)} ms)`, help / empty, "times an empty Node start", { most: 4 });

  const plan = (routes) => {
    const objects = Array.from({ length: routes }, (_, index) => [
      ...(index % 250 === 0 ? [gateway(`gw${index / 250}`)] : []),
      route(`r${index}`, { parentRefs: [{ name: `gw${Math.floor(index / 250)}` }] }),
      routePolicy(`r${index}`, { l: limit(5) }),
    ]);
    return timeOf(
      3,
      [SLUICE_COMMAND, "plan", "-f", "-"],
      objects
        .flat()
        .map((item) => stringify(item))
        .join("---\n"),
    );
  };
  const [few, many] = [plan(500), plan(5000)];
  report(
    `plan on 5,000 routes and policies (${Math.round(many)} ms)`,
    many / few,
    `times 500 (${Math.round(few)} ms)`,
    { most: 12 },
  );
}
