// Bundles the command and the Lambda handlers, since loading their libraries file by file takes about a second.
// The package then has no dependencies at run time, which is why every library is a devDependency.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { type BuildOptions, build } from "esbuild";

/** The licence texts of the packages that these files belong to. */
async function licencesOf(files: string[]): Promise<string> {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const sections = [...folders].sort().map(async (folder) => {
    const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
    const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = await Promise.all(files.map((file) => readFile(`${folder}/${file}`)));
    return [`${name} ${version} (${license})`, ...texts];
  });
  return (await Promise.all(sections)).map((section) => section.join("\n\n")).join("\n\n---\n\n");
}

/** The console's script and styles, which the command reads from its own folder. Returns the files that are in them. */
async function bundleConsole(outdir: string): Promise<string[]> {
  const entryPoints = { console: "cli/console/web/main.tsx" };
  const { metafile } = await build({ entryPoints, outdir, bundle: true, minify: true, format: "esm", metafile: true });
  return Object.keys(metafile.inputs);
}

/** `others` are the files that are bundled into the same folder apart from this entry. */
async function bundle(entry: string, outdir: string, options: BuildOptions, others: string[] = []): Promise<void> {
  const { metafile } = await build({
    entryPoints: [entry],
    outdir,
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    // Prefer ES modules, since only those are tree-shaken. The alias below selects that of `yaml`.
    mainFields: ["module", "main"],
    // Bundled CommonJS libraries call `require`, which an ES module does not have.
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    alias: {
      yaml: "./node_modules/yaml/browser/index.js",
      // The Kubernetes client's `node-fetch` imports this stand-in for `URL`, which prints a deprecation warning on Node 24.
      "whatwg-url": "node:url",
    },
    logLevel: "warning",
    ...options,
    metafile: true,
  });
  await writeFile(`${outdir}/THIRD-PARTY-LICENSES.txt`, await licencesOf([...Object.keys(metafile.inputs), ...others]));
}

for (const folder of ["dist", "build/lambda"]) await rm(folder, { recursive: true, force: true });
await bundle("cli/sluice.ts", "dist", { target: "node20.19" }, await bundleConsole("dist"));
await bundle("functions/lambda.ts", "build/lambda", { target: "node24", outExtension: { ".js": ".mjs" } });
