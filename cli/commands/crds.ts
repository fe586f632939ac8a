import { customResourceDefinitions } from "../../shared/api/crds.ts";
import { toYaml } from "../output/terminal.ts";

export function printCrds(): void {
  process.stdout.write(
    customResourceDefinitions()
      .map((crd) => toYaml(crd))
      .join("---\n"),
  );
}
