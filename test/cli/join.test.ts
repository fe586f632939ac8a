// Runs the printed script with stand-ins for the tools, and gives what it made to the chart and to the registry's parser.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseEntry } from "../../shared/fleet/entry.ts";
import { documentsOf, hasRigs, helm } from "../rigs/rigs.ts";
import { sluice } from "../support/command.ts";

const HOSTILE = "it's $(touch x) `touch y` \\\nEND\n\"";
const COMMON = [
  "join",
  "prod",
  `--context=${HOSTILE}`,
  "--image=r.example/sluice",
  `--set=IN_PROCESS_SELECTOR=${HOSTILE}`,
];
const LAMBDA = ["--queue-url=https://sqs.eu-west-1.amazonaws.com/111111111111/sluice-prod.fifo", "--registry=fleet/"];
const EKS = ["--eks=Prod_1", "--region=us-east-2"];
const ROLE = "arn:aws:iam::222222222222:role/sluice-access";
const SERVER = "--server=https://api.example:6443";

const STAND_INS = String.raw`
note() { printf '%s\037' "$@" >>calls; printf '\036' >>calls; }
aws() { note aws "$@"; case "$*" in *get-role*) return 1 ;; *access-entry*222222222222*) test -e slept ;; *Outputs*) echo "$*" | sed "s/.*=='\(.*\)'.*/\1/" ;; esac; }
kubectl() { note kubectl "$@"; case "$*" in *"get secret"*) echo YQ== ;; esac; }
helm() { note helm "$@"; }
eksctl() { note eksctl "$@"; }
rm() { :; }
sleep() { : >slept; }
`;

function run(...flags) {
  const { stdout: script } = sluice([...COMMON, ...flags]);
  const cwd = mkdtempSync(join(tmpdir(), "sluice-join-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  execFileSync("sh", ["-c", STAND_INS + script], { cwd, env: { PATH: process.env.PATH } });
  const read = (file) => readFileSync(join(cwd, file), "utf8");
  const calls = read("calls")
    .split("\x1e")
    .map((call) => call.split("\x1f"));
  const argumentsAfter = (flag) => calls.flatMap((call) => (call.includes(flag) ? call[call.indexOf(flag) + 1] : []));
  const render = () =>
    documentsOf(helm("template", ["sluice", "infra/chart", `--values=${join(cwd, "prod.values.yaml")}`]));
  return { script, argumentsAfter, render, entry: parseEntry(read("prod.yaml"), {}) };
}

test("an EKS cluster of the stack's account gets an access entry for each of the two roles", () => {
  const { entry, argumentsAfter } = run(...LAMBDA, ...EKS);
  expect(entry).toMatchObject({
    access: { name: "Prod_1", region: "us-east-2" },
    settings: { IN_PROCESS_SELECTOR: HOSTILE },
  });
  expect(
    ["--principal-arn", "--kubernetes-groups", "--attach-policy-arn", "--kube-context"].map(argumentsAfter),
  ).toEqual([
    ["ReconcileRoleArn", "ResyncRoleArn"],
    ["sluice:reconcile", "sluice:resync"],
    ["WatcherPolicyArn"],
    [HOSTILE],
  ]);
  expect(argumentsAfter("--name")).toContain("fleet/prod");
});

test("one in another account gets a role that only those two may assume, and a policy for its watcher", () => {
  const { entry, argumentsAfter } = run(...LAMBDA, ...EKS, `--role=${ROLE}`);
  const statements = ["--assume-role-policy-document", "--policy-document"]
    .flatMap(argumentsAfter)
    .flatMap((text) => JSON.parse(text).Statement);
  expect([entry.access.role, argumentsAfter("--principal-arn"), statements]).toMatchObject([
    ROLE,
    // EKS refuses the first try, as it does until IAM has propagated the role.
    [ROLE, ROLE],
    [
      { Principal: { AWS: ["ReconcileRoleArn", "ResyncRoleArn"] } },
      { Action: "eks:DescribeCluster", Resource: "arn:aws:eks:us-east-2:222222222222:cluster/Prod_1" },
      { Action: "sqs:SendMessage", Resource: "arn:aws:sqs:eu-west-1:111111111111:sluice-prod.fifo" },
    ],
  ]);
});

test.skipIf(!hasRigs).each([[LAMBDA], [["--functions-url=https://functions.example"]]])(
  "any other cluster gets a kubeconfig, and the chart grants the roles that the script lists: %j",
  (flags) => {
    const { script, entry, render } = run(...flags, SERVER, "--set=SLUICE_FUNCTIONS=limitador,gates");
    expect(entry.access).toMatchObject({
      cluster: { server: "https://api.example:6443", caData: "YQ==" },
      user: { token: "a" },
    });
    const rendered = render();
    expect([entry.token, JSON.stringify(rendered)]).toEqual([
      expect.stringMatching(/^[0-9a-f]{64}$/),
      expect.stringContaining("SLUICE_CLUSTER_TOKEN"),
    ]);
    const granted = rendered.filter(({ subjects = [] }) => subjects.some(({ name }) => name === "sluice-functions"));
    expect(script.match(/(?<=^# ClusterRole ).*/gm).sort()).toEqual(granted.map(({ roleRef }) => roleRef.name).sort());
    expect(rendered.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0].env).toContainEqual({
      name: "SLUICE_CLUSTER",
      value: "prod",
    });
  },
);

test.each([
  [[...LAMBDA], "pass either --eks and --region, or --server"],
  [[SERVER], "pass either --queue-url and --registry, or --functions-url"],
  [["--functions-url=http://f", ...EKS], "--eks needs the Lambda stack's roles"],
  [[...LAMBDA, SERVER, "--set=SLUICE_TOKEN=x"], '"SLUICE_TOKEN" is no setting of a cluster'],
  [[...LAMBDA, SERVER, "--set=SLUICE_FUNCTIONS=gate"], 'SLUICE_FUNCTIONS: "gate" is none of'],
  [[...LAMBDA, "--eks=a;b", "--region=us-east-1"], "eks: must be the name of an EKS cluster"],
])("%j is refused", (flags, reason) => {
  expect(sluice([...COMMON, ...flags])).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(reason) });
});
