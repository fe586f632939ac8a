import { DescribeClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import * as z from "zod";
import type { EksAccess } from "../fleet/entry.ts";
import type { KubectlConfig } from "../kube/kubeconfig.ts";
import { messageOf } from "../util/errors.ts";
import { type Credentials, requestHandler, signedKubeconfig } from "./signing.ts";

const assumed = z.object({ AccessKeyId: z.string(), SecretAccessKey: z.string(), SessionToken: z.string() });
const described = z.object({ endpoint: z.url(), certificateAuthority: z.object({ data: z.string() }) });

/** Asks EKS for the cluster's address and CA, and signs a token, both as `role` if there is one. */
export async function eksKubeconfig({ name, region, role }: EksAccess): Promise<KubectlConfig> {
  try {
    const credentials = role === undefined ? undefined : await assume(role, region);
    const eks = new EKSClient({ region, credentials, requestHandler, maxAttempts: 1 });
    const { cluster } = await eks.send(new DescribeClusterCommand({ name })).finally(() => eks.destroy());
    const { endpoint: server, certificateAuthority } = described.parse(cluster);
    return await signedKubeconfig({ name, region, server, caData: certificateAuthority.data }, credentials);
  } catch (cause) {
    throw new Error(`cannot get access to the EKS cluster ${name} in ${region}: ${messageOf(cause)}`, { cause });
  }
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
