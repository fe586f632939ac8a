import { stringify } from "yaml";
import { customResourceDefinitions } from "../shared/api/crds.ts";

export function printCrds(): void {
  // Kubernetes reads YAML 1.1, where more words need quotes.
  const documents = customResourceDefinitions().map((crd) =>
    stringify(crd, { version: "1.1", aliasDuplicateObjects: false }),
  );
  console.log(documents.join("---\n").trimEnd());
}
