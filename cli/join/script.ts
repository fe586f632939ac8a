// The shell script that joins a cluster to a fleet.
import { createReconcilers } from "../../functions/index.ts";
import { rbacRules } from "../../infra/rbac.ts";
import { clusterSettings, type EksAccess } from "../../shared/fleet/entry.ts";
import { present } from "../../shared/util/collections.ts";
import type { Joining, Stack } from "./joining.ts";

const ACCOUNT = "sluice-functions";
/** Holds the cluster's own token, which its registry entry has too. */
const TOKEN_SECRET = "sluice-fleet";

type Step = [title: string, ...lines: string[]];

export function joinScript(joining: Joining): string {
  const { name, functions, access } = joining;
  const stack = "queueUrl" in functions ? functions : undefined;
  const eks = "region" in access && stack ? { access, stack } : undefined;
  const steps = present<Step>([
    eks && accessEntries(eks.access, eks.stack),
    eks && watcherRole(joining, eks.access, eks.stack),
    chart(joining),
    !eks && accountToken(joining),
    registryEntry(joining),
  ]);
  return [
    "#!/bin/sh",
    `# Joins the cluster ${name} to the functions. Read it, then run it in a clone of Sluice.`,
    "set -eu",
    ...(stack ? stackHelpers(stack) : []),
    ...steps.flatMap(([title, ...lines], index) => ["", `# ${index + 1}. ${title}`, ...lines]),
    "",
    ...grants(joining),
    "",
  ].join("\n");
}

function quoted(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** JSON is YAML too, and has no line break within a string, so no value can end the document. */
function document(value: object): string[] {
  return [JSON.stringify(value, null, 2), "END"];
}

function stackHelpers({ region, name }: Stack): string[] {
  return [
    "# Set FLEET_PROFILE if the functions are in another AWS account than the cluster.",
    `fleet() { aws --region ${region} \${FLEET_PROFILE:+--profile "$FLEET_PROFILE"} "$@"; }`,
    `output() { fleet cloudformation describe-stacks --stack-name ${name} --output text \\`,
    `  --query "Stacks[0].Outputs[?OutputKey=='$1'].OutputValue"; }`,
  ];
}

function arn({ region }: { region: string }, rest: string): string {
  const partition = region.startsWith("cn-") ? "aws-cn" : region.startsWith("us-gov-") ? "aws-us-gov" : "aws";
  return `arn:${partition}:${rest}`;
}

function accountOf({ role }: EksAccess, stack: Stack): string {
  return role?.split(":")[4] ?? stack.account;
}

function policyOf(...statements: object[]): string {
  return JSON.stringify({ Version: "2012-10-17", Statement: statements.map((one) => ({ Effect: "Allow", ...one })) });
}

function accessEntries(access: EksAccess, stack: Stack): Step {
  const { name, region, role } = access;
  const entry = (principal: string, groups: string): string =>
    `${role ? "retry " : ""}aws eks create-access-entry --region ${region} --cluster-name ${name} \\\n  --principal-arn ${principal} --kubernetes-groups ${groups}`;
  const roles = ["reconcile=$(output ReconcileRoleArn)", "resync=$(output ResyncRoleArn)"];
  if (!role)
    return [
      "The EKS access entries.",
      ...roles,
      entry('"$reconcile"', "sluice:reconcile"),
      entry('"$resync"', "sluice:resync"),
    ];

  const [, path, roleName] = /:role(.*\/)(.+)$/.exec(role) ?? [];
  const trust = policyOf({ Action: "sts:AssumeRole", Principal: { AWS: ["%s", "%s"] } });
  const Resource = arn(access, `eks:${region}:${accountOf(access, stack)}:cluster/${name}`);
  return [
    "The role that the functions assume, which clusters of one account can share, and its EKS access entry.",
    ...roles,
    `aws iam get-role --role-name ${roleName} >/dev/null 2>&1 || aws iam create-role --role-name ${roleName} --path ${path} \\`,
    `  --assume-role-policy-document "$(printf ${quoted(trust)} "$reconcile" "$resync")"`,
    `aws iam put-role-policy --role-name ${roleName} --policy-name ${region}-${name} \\`,
    `  --policy-document ${quoted(policyOf({ Action: "eks:DescribeCluster", Resource }))}`,
    "# EKS calls a new role invalid until IAM has propagated it.",
    'retry() { for _ in 1 2 3 4 5 6 7 8 9 10 11; do "$@" && return; sleep 10; done; "$@"; }',
    entry(role, "sluice:reconcile sluice:resync"),
  ];
}

/** The stack's queue policy knows the watchers of other accounts by this prefix. */
function watcherRoleName({ name }: Joining): string {
  return `sluice-watcher-${name}`.slice(0, 64);
}

function watcherRole(joining: Joining, access: EksAccess, stack: Stack): Step {
  const cluster = `--region ${access.region} --cluster ${access.name}`;
  const role = watcherRoleName(joining);
  const send = policyOf({
    Action: "sqs:SendMessage",
    Resource: arn(stack, `sqs:${stack.region}:${stack.account}:${stack.name}.fifo`),
  });
  return [
    "The watcher's role, which can only send to the queue.",
    accountOf(access, stack) === stack.account
      ? "policy=$(output WatcherPolicyArn)"
      : `policy=$(aws iam create-policy --policy-name ${role} --query Policy.Arn --output text \\\n  --policy-document ${quoted(send)})`,
    `eksctl utils associate-iam-oidc-provider ${cluster} --approve`,
    `eksctl create iamserviceaccount ${cluster} --namespace ${joining.namespace} --name sluice \\`,
    `  --role-only --role-name ${role} --attach-policy-arn "$policy" --approve`,
  ];
}

function chartValues(joining: Joining): object {
  const { name, image, settings, functions, access } = joining;
  const common = {
    image: { repository: image },
    clusterToken: { existingSecret: TOKEN_SECRET },
    settings: { SLUICE_CLUSTER: name, ...settings },
  };
  if ("url" in functions) return { mode: "remote", functionsUrl: functions.url, ...common };
  const roleArn =
    "region" in access
      ? arn(access, `iam::${accountOf(access, functions)}:role/${watcherRoleName(joining)}`)
      : undefined;
  return { mode: "lambda", aws: { queueUrl: functions.queueUrl, roleArn }, ...common };
}

function kubectl({ context, namespace }: Joining): string {
  return `kubectl --context ${quoted(context)} --namespace ${namespace}`;
}

function chart(joining: Joining): Step {
  const { name, context, namespace, chart, functions, access } = joining;
  const token = [
    "cluster_token=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \\n')",
    `${kubectl(joining)} get namespace ${namespace} >/dev/null 2>&1 || ${kubectl(joining)} create namespace ${namespace}`,
    `printf %s "$cluster_token" | ${kubectl(joining)} create secret generic ${TOKEN_SECRET} --from-file=token=/dev/stdin`,
  ];
  const credentials =
    "server" in access && !("url" in functions)
      ? ["# Give the watcher AWS credentials with the stack's WatcherPolicy, in your cluster's usual way."]
      : [];
  return [
    "The token with which only this watcher speaks for the cluster, and the chart: the watcher, and the RBAC of the functions.",
    ...token,
    ...credentials,
    `cat >${name}.values.yaml <<'END'`,
    ...document(chartValues(joining)),
    `helm install sluice ${quoted(chart)} --kube-context ${quoted(context)} --namespace ${namespace} --create-namespace --values ${name}.values.yaml`,
  ];
}

function accountToken(joining: Joining): Step {
  const metadata = { name: ACCOUNT, annotations: { "kubernetes.io/service-account.name": ACCOUNT } };
  const secret = `${kubectl(joining)} get secret ${ACCOUNT}`;
  return [
    `A token for the ServiceAccount ${ACCOUNT}. Delete its Secret to revoke it.`,
    `${kubectl(joining)} apply --filename - <<'END'`,
    ...document({ apiVersion: "v1", kind: "Secret", type: "kubernetes.io/service-account-token", metadata }),
    `${kubectl(joining)} wait secret/${ACCOUNT} --for='jsonpath={.data.token}'`,
    `ca=$(${secret} --output 'jsonpath={.data.ca\\.crt}')`,
    `token=$(${secret} --output 'jsonpath={.data.token}' | base64 -d)`,
  ];
}

function registryEntry({ name, settings, functions, access }: Joining): Step {
  const file = `${name}.yaml`;
  const kubeconfig = (server: string): string[] => [
    `cat >>${file} <<'END'`,
    "kubeconfig:",
    "  current-context: it",
    "  contexts: [{ name: it, context: { cluster: it, user: it } }]",
    "  clusters:",
    "    - name: it",
    "      cluster:",
    `        server: ${JSON.stringify(server)}`,
    "END",
    `cat >>${file} <<END`,
    '        certificate-authority-data: "$ca"',
    '  users: [{ name: it, user: { token: "$token" } }]',
    "END",
  ];
  return [
    "The registry entry.",
    "umask 077",
    `cat >${file} <<'END'`,
    ...present([
      "region" in access && `eks: ${JSON.stringify(access)}`,
      `settings: ${JSON.stringify(settings)}`,
      "END",
    ]),
    `echo "token: '$cluster_token'" >>${file}`,
    ...("server" in access ? kubeconfig(access.server) : []),
    ...("url" in functions
      ? [`echo "Now put ${file} in the functions' SLUICE_REGISTRY_DIR."`]
      : [
          `fleet secretsmanager create-secret --name ${quoted(functions.registry + name)} --secret-string file://${file}`,
          `rm ${file}`,
        ]),
  ];
}

/** For whoever must approve the access. */
function grants({ settings, access }: Joining): string[] {
  const parsed = clusterSettings(settings, {});
  const { functions, resync, proof } = rbacRules(createReconcilers(parsed));
  const roles = Object.entries({ ...functions, resync, ...(parsed.SLUICE_VERIFY_LIMITS && { proof }) });
  const holder = "region" in access ? "the groups sluice:reconcile and sluice:resync" : `the ServiceAccount ${ACCOUNT}`;
  return [
    `# The RBAC that the chart gives ${holder}, in every namespace:`,
    ...roles.flatMap(([role, rules]) => [
      `# ClusterRole sluice-${role}`,
      ...rules.map(({ verbs, apiGroups: [group], resources, resourceNames: names }) => {
        const qualified = resources.map((resource) => (group ? resource.replace(/\/|$/, `.${group}$&`) : resource));
        return `#   ${verbs.join(",")}: ${qualified.join(", ")}${names ? ` (only ${names.join(", ")})` : ""}`;
      }),
    ]),
  ];
}
