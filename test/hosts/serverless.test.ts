// What osls packages without a warning, although AWS would refuse it or lose work over it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { queueUrls } from "../../shared/queues/sqs/client.ts";
import { packageService } from "../rigs/lambda.ts";

const folder = mkdtempSync(join(tmpdir(), "sluice-package-"));
afterAll(() => rmSync(folder, { recursive: true }));

const template = packageService(folder);
const { Resources: resources } = template;
const ofType = (type) =>
  Object.values(resources).flatMap(({ Type, Properties }) => (Type === `AWS::${type}` ? [Properties] : []));
const named = (reference) => resources[reference["Fn::GetAtt"]?.[0] ?? reference.Ref].Properties;

test("the queues have the names that Sluice derives, and each source a dead-letter queue of its own type", () => {
  expect(ofType("SQS::Queue").map(({ QueueName }) => QueueName)).toEqual([
    ...Object.values(queueUrls("sluice-dev.fifo")),
    "sluice-dev-metrics.fifo",
  ]);
  for (const source of ["Queue", "DelayQueue", "MetricsQueue"].map((name) => resources[name].Properties)) {
    const dead = named(source.RedrivePolicy.deadLetterTargetArn);
    expect([dead.FifoQueue, dead.MessageRetentionPeriod, source.ContentBasedDeduplication]).toEqual([
      source.FifoQueue,
      1_209_600,
      undefined,
    ]);
  }
});

test("each mapping reports item failures, and its function is allowed to loop and ends well within the visibility timeout", () => {
  const mappings = ofType("Lambda::EventSourceMapping");
  expect(mappings.map(({ BatchSize }) => BatchSize)).toEqual([10, 1, 10]);
  for (const { FunctionResponseTypes, FunctionName, EventSourceArn } of mappings) {
    expect([FunctionResponseTypes, named(FunctionName).RecursiveLoop]).toEqual([["ReportBatchItemFailures"], "Allow"]);
    expect(named(EventSourceArn).VisibilityTimeout).toBeGreaterThanOrEqual(6 * named(FunctionName).Timeout);
  }
});

test("no role has wildcards, only reconcile and metrics share one, the URL is behind IAM, and logs expire", () => {
  expect(new Set(ofType("Lambda::Function").map(({ Role }) => named(Role))).size).toBe(3);
  const policies = resolved([ofType("IAM::Role"), ofType("IAM::ManagedPolicy")], template.Conditions);
  expect(JSON.stringify(policies)).not.toContain("*");
  expect([ofType("Lambda::Url").map(({ AuthType }) => AuthType), ofType("Lambda::Permission")]).toEqual([
    ["AWS_IAM"],
    [],
  ]);
  expect(ofType("Logs::LogGroup").map(({ RetentionInDays }) => RetentionInDays)).toEqual([14, 14, 14, 14]);
});

test("alarms watch both dead-letter queues, the age of messages, failures and both looping functions", () => {
  const watched = ofType("CloudWatch::Alarm").map(
    ({ MetricName, Dimensions: [{ Name, Value }] }) =>
      `${MetricName} ${typeof Value === "string" ? Value : named(Value)[Name]}`,
  );
  expect(watched).toEqual([
    "ApproximateNumberOfMessagesVisible sluice-dev-dead.fifo",
    "ApproximateNumberOfMessagesVisible sluice-dev-delay-dead",
    "ApproximateAgeOfOldestMessage sluice-dev.fifo",
    "passes_total failed",
    "Invocations sluice-dev-reconcile",
    "Invocations sluice-dev-relay",
  ]);
});

test("parameters turn the VPC on and reach the functions", () => {
  const inVpc = ({ Conditions }) => new Set(Conditions.InVpc["Fn::Not"][0]["Fn::Equals"]).size === 2;
  const custom = packageService(folder, {
    subnetIds: "a,b",
    securityGroupIds: "c",
    eksCa: "YQ==",
    logRetentionDays: 30,
  });
  const { VpcConfig, Environment } = custom.Resources.ReconcileLambdaFunction.Properties;
  expect([inVpc(template), inVpc(custom), VpcConfig["Fn::If"][1].SubnetIds]).toEqual([
    false,
    true,
    { "Fn::Split": [",", "a,b"] },
  ]);
  expect([Environment.Variables.SLUICE_EKS_CA, custom.Resources.RelayLogGroup.Properties.RetentionInDays]).toEqual([
    "YQ==",
    30,
  ]);
});

/** The template as CloudFormation would have it, once its conditions have chosen. */
function resolved(value, conditions) {
  if (typeof value !== "object" || value === null) return value;
  if (value.Ref === "AWS::NoValue") return undefined;
  if (value["Fn::If"]) {
    const [name, ...choices] = value["Fn::If"];
    const [left, right] = conditions[name]["Fn::Not"][0]["Fn::Equals"];
    return resolved(choices[left === right ? 1 : 0], conditions);
  }
  if (Array.isArray(value)) return value.flatMap((item) => resolved(item, conditions) ?? []);
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, resolved(child, conditions)]));
}

test("a key reaches every queue and everybody who sends, a boundary every role, and neither is there by default", () => {
  function securityOf({ Resources, Conditions }) {
    const all = Object.values(resolved(Resources, Conditions));
    const propertiesOf = (type) => all.flatMap(({ Type, Properties }) => (Type.startsWith(type) ? Properties : []));
    const grantsIn = ({ Policies: [policy] = [], PolicyDocument = policy.PolicyDocument }) =>
      PolicyDocument.Statement.filter(({ Action }) => `${Action}`.includes("kms")).map(
        ({ Action, Resource }) => `${Action} ${Resource}`,
      );
    return {
      queues: new Set(
        propertiesOf("AWS::SQS::Queue")
          .filter(({ QueueName }) => QueueName)
          .map((queue) => `${queue.SqsManagedSseEnabled} ${queue.KmsMasterKeyId}`),
      ),
      boundaries: propertiesOf("AWS::IAM::Role").map(({ PermissionsBoundary }) => PermissionsBoundary),
      grants: propertiesOf("AWS::IAM::").map(grantsIn),
    };
  }
  expect(securityOf(template)).toEqual({
    queues: new Set(["true undefined"]),
    boundaries: [undefined, undefined, undefined],
    grants: [[], [], [], []],
  });
  const [forQueues, forSecret] = ["kms:GenerateDataKey,kms:Decrypt q", "kms:Decrypt s"];
  expect(securityOf(packageService(folder, { queueKmsKey: "q", secretKmsKey: "s", permissionsBoundary: "b" }))).toEqual(
    {
      queues: new Set(["false q"]),
      boundaries: ["b", "b", "b"],
      grants: [[forSecret, forQueues], [forQueues], [forSecret, forQueues], [forQueues]],
    },
  );
});

test("a registry gives the functions their rights and more instances, and an organization lets its watchers send", () => {
  const fleet = packageService(folder, { registry: "sluice/prod/", concurrency: 64, organization: "o-1" });
  const { Resources } = resolved(fleet, fleet.Conditions);
  const grants = (role) =>
    Resources[role].Properties.Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
      .filter(({ Action }) => /^(secretsmanager|eks|sts):/.test(Action))
      .map(({ Action, Resource }) => `${Action} ${(Resource["Fn::Sub"] ?? Resource).split(":").at(-1)}`);
  const reach = [
    "secretsmanager:GetSecretValue sluice/prod/*",
    "eks:DescribeCluster cluster/*",
    "sts:AssumeRole role/sluice-access",
  ];
  expect(["ReconcileRole", "ResyncRole", "RelayRole"].map(grants)).toEqual([
    reach,
    ["secretsmanager:ListSecrets *", ...reach],
    [],
  ]);
  expect(Resources).toMatchObject({
    ReconcileLambdaFunction: { Properties: { Environment: { Variables: { SLUICE_REGISTRY_PREFIX: "sluice/prod/" } } } },
    ReconcileEventSourceMappingSQSQueue: { Properties: { ScalingConfig: { MaximumConcurrency: 64 } } },
    WatchersOfOtherAccounts: {
      Condition: "HasOrganization",
      Properties: {
        PolicyDocument: {
          Statement: [{ Action: "sqs:SendMessage", Condition: { StringEquals: { "aws:PrincipalOrgID": "o-1" } } }],
        },
      },
    },
  });
});
