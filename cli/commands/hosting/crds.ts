import { customResourceDefinitions } from "../../../shared/api/crds.ts";
import { toYaml } from "../../output/terminal.ts";

export function printCrds(): void {
  const documents = customResourceDefinitions().map((crd) => toYaml(crd));
  process.stdout.write(documents.join("---\n"));
}
