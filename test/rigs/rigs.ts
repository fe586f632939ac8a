import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";

export const RIGS = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "sluice", "rigs");
export const hasRigs = existsSync(join(RIGS, "installed"));
/** `npm run test:long` adds the cluster tests that would take `npm test` past ten minutes. */
export const isLongRun = Boolean(process.env.SLUICE_TEST_LONG);
/** How many times the fault and property tests run. `npm run test:faults` asks for six. */
export const SEED_COUNT = Number(process.env.SLUICE_TEST_SEEDS ?? 1);
export const PROMTOOL = join(RIGS, "..", "promtool");
export const rig = (program) => join(RIGS, "bin", program);

/** The original projects' own CRDs and samples, which are not part of this repository. */
export const UPSTREAM = process.env.SLUICE_TEST_UPSTREAM ?? "../shared/upstream";

/** Keeps the AWS SDK from real credentials and real hosts. Nothing listens at this endpoint. */
export const NO_AWS = {
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_REGION: "us-east-1",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};

export const documentsOf = (text) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

/** The arguments of `execFile`. `SLUICE_TEST_HELM` names another version of Helm. */
export function helmCall(command, args, values = {}, kubeconfig = "/dev/null") {
  const settings = Object.entries(values).map(([name, value]) => `--set=${name}=${value}`);
  const env = { KUBECONFIG: kubeconfig, HOME: join(RIGS, "helm-home") };
  const program = process.env.SLUICE_TEST_HELM ?? rig("helm");
  return [
    program,
    [command, ...args, "--namespace=kuadrant-system", ...settings],
    { env, encoding: "utf8", stdio: "pipe" },
  ];
}

/** `helm("template", ["sluice", "infra/chart"], { mode: "lambda" })`. */
export const helm = (...call) => execFileSync(...helmCall(...call));

export const renderChart = (values = {}) => documentsOf(helm("template", ["sluice", "infra/chart"], values));
