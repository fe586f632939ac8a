import {
  GetSecretValueCommand,
  InvalidRequestException,
  paginateListSecrets,
  ResourceNotFoundException,
  SecretsManagerClient,
} from "@aws-sdk/client-secrets-manager";
import type { Registry } from "../fleet/registry.ts";
import { requestHandler } from "./signing.ts";

export function secretsClient(): SecretsManagerClient {
  return new SecretsManagerClient({ requestHandler });
}

export async function readSecret(client: SecretsManagerClient, SecretId: string): Promise<string> {
  return (await client.send(new GetSecretValueCommand({ SecretId }))).SecretString ?? "";
}

/** Each secret whose name is the prefix and a cluster's name is that cluster's entry. */
export function secretsRegistry(prefix: string): Registry {
  const client = secretsClient();
  return {
    async names() {
      const names: string[] = [];
      for await (const page of paginateListSecrets({ client }, { Filters: [{ Key: "name", Values: [prefix] }] })) {
        // The filter ignores case.
        const secrets = (page.SecretList ?? []).filter(
          ({ Name, DeletedDate }) => Name?.startsWith(prefix) && !DeletedDate,
        );
        names.push(...secrets.map(({ Name = "" }) => Name.slice(prefix.length)));
      }
      return names;
    },
    async read(name) {
      if (name === undefined) return undefined;
      return readSecret(client, prefix + name).catch((error) => {
        // A secret that is scheduled for deletion gives the second error.
        if (error instanceof ResourceNotFoundException || error instanceof InvalidRequestException) return undefined;
        throw error;
      });
    },
  };
}
