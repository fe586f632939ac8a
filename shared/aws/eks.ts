import { DescribeClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import { KubeConfig } from "@kubernetes/client-node";
import * as z from "zod";
import type { EksAccess } from "../fleet/entry.ts";
import { KubectlConfig } from "../kube/kubeconfig.ts";
import { messageOf } from "../util/errors.ts";
import { type Credentials, eksToken, requestHandler } from "./signing.ts";

const assumed = z.object({ AccessKeyId: z.string(), SecretAccessKey: z.string(), SessionToken: z.string() });
const described = z.object({ endpoint: z.url(), certificateAuthority: z.object({ data: z.string() }) });

/** Signs a token, as `role` if there is one. EKS rotates CAs, so the entry's own counts only where EKS cannot be asked. */
export async function eksKubeconfig({ name, region, role, endpoint, ca }: EksAccess): Promise<KubectlConfig> {
  try {
    const credentials = role === undefined ? undefined : await assume(role, region);
    const current = await describe(name, region, credentials).catch((error) =>
      endpoint && ca ? { server: endpoint, caData: ca } : Promise.reject(error),
    );
    const address = { ...current, server: endpoint ?? current.server };
    const token = await eksToken(name, region, credentials);
    const loaded = new KubeConfig();
    loaded.loadFromClusterAndUser({ name, ...address, skipTLSVerify: false }, { name, token });
    return new KubectlConfig([{ loaded }]);
  } catch (cause) {
    throw new Error(`cannot get access to the EKS cluster ${name} in ${region}: ${messageOf(cause)}`, { cause });
  }
}

async function describe(
  name: string,
  region: string,
  credentials?: Credentials,
): Promise<{ server: string; caData: string }> {
  const eks = new EKSClient({ region, credentials, requestHandler, maxAttempts: 1 });
  const { cluster } = await eks.send(new DescribeClusterCommand({ name })).finally(() => eks.destroy());
  const { endpoint, certificateAuthority } = described.parse(cluster);
  return { server: endpoint, caData: certificateAuthority.data };
}

async function assume(RoleArn: string, region: string): Promise<Credentials> {
  const sts = new STSClient({ region, requestHandler, maxAttempts: 1 });
  const command = new AssumeRoleCommand({ RoleArn, RoleSessionName: "sluice", DurationSeconds: 900 });
  const granted = assumed.parse((await sts.send(command).finally(() => sts.destroy())).Credentials);
  return {
    accessKeyId: granted.AccessKeyId,
    secretAccessKey: granted.SecretAccessKey,
    sessionToken: granted.SessionToken,
  };
}
