import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { compareFiles } from "../../cli/review/comparison.ts";
import { yamlOf } from "./command.ts";

/** `plan --against`, for two lists of objects. */
export async function compare(before, after) {
  const folder = mkdtempSync(join(tmpdir(), "sluice-against-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [old, fresh] = [before, after].map((objects, index) => {
    writeFileSync(join(folder, `${index}.yaml`), yamlOf(...objects));
    return [join(folder, `${index}.yaml`)];
  });
  return compareFiles(old, fresh, { namespace: "default" });
}
