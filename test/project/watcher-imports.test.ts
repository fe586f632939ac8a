import { build } from "esbuild";
import { expect, test } from "vitest";
import { createReconcilers } from "../../functions/index.ts";
import { watchedFunctions } from "../../functions/watches.ts";
import { readSettings } from "../../shared/runtime/settings.ts";

/** The project's files that importing this one loads. */
async function filesLoadedBy(entry: string): Promise<string[]> {
  const { metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}

const OF_A_FUNCTION = /^(functions\/[^/]+|shared\/listener-policies)\//;
/** Besides the watches, the watcher's process serves the pod webhook and `POST /resync`. */
const ALLOWED = /\/(watches|resources)\.ts$|^functions\/(admission|resync)\//;
const PLANNING = /^shared\/(gateway-api|cel|regex|api\/kuadrant)\/|^shared\/api\/(gateway-api|crds)\.ts/;

test("sluice watch loads the watches of each function, and no planner or schema of a policy", async () => {
  const files = await filesLoadedBy("cli/commands/hosting/watch.ts");
  expect(files).toContain("functions/data-plane/watches.ts");
  expect(files.filter((file) => OF_A_FUNCTION.test(file) && !ALLOWED.test(file))).toEqual([]);
  expect(files.filter((file) => PLANNING.test(file))).toEqual([]);
});

test.each([{}, { SLUICE_FUNCTIONS: "rate-limits,dns" }])("with %o, the watcher has every function's watches", (set) => {
  const settings = readSettings(set);
  const outline = ({ name, watches }) => [name, watches.map(({ kind, selector }) => [kind.kind, selector])];
  expect(watchedFunctions(settings).map(outline)).toEqual(createReconcilers(settings).map(outline));
});
