import { Sha256 } from "@aws-crypto/sha256-js";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { SignatureV4 } from "@smithy/signature-v4";

export type Credentials = { accessKeyId: string; secretAccessKey: string; sessionToken: string };

/** The SDK's clients have no timeouts by default. */
export const requestHandler = { connectionTimeout: 3000, requestTimeout: 5000, throwOnRequestTimeout: true };

function signer(service: string, region: string, credentials?: Credentials): SignatureV4 {
  return new SignatureV4({ service, region, credentials: credentials ?? defaultProvider(), sha256: Sha256 });
}

/** An EKS token is a presigned `GetCallerIdentity` URL. EKS accepts it for 15 minutes, whatever `expiresIn` says. */
export async function eksToken(clusterName: string, region: string, credentials?: Credentials): Promise<string> {
  const hostname = `sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  const request = {
    method: "GET",
    protocol: "https:",
    hostname,
    path: "/",
    query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
    headers: { host: hostname, "x-k8s-aws-id": clusterName },
  };
  const { query = {} } = await signer("sts", region, credentials).presign(request, { expiresIn: 60 });
  const parameters = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${parameters.join("&")}`).toString("base64url")}`;
}

/** The SigV4 headers for a POST to a Lambda Function URL. */
export async function signForFunctionUrl(url: URL, region: string, body: string): Promise<Record<string, string>> {
  const headers = { host: url.host, "content-type": "application/json" };
  const request = { method: "POST", protocol: url.protocol, hostname: url.hostname, path: url.pathname, headers, body };
  return (await signer("lambda", region).sign(request)).headers;
}
