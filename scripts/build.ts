// Bundles the command and the Lambda handlers, since loading their libraries file by file takes about a second.
// The package then has no dependencies at run time, which is why every library is a devDependency.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { type BuildOptions, build, type Metafile } from "esbuild";
import * as z from "zod";
import manifest from "../package.json" with { type: "json" };
import { indexBy } from "../shared/util/collections.ts";

const packageSchema = z.object({ name: z.string(), version: z.string(), license: z.string().optional() });

/** The files of which some code is in the bundle. */
function bundledIn({ outputs }: Metafile): string[] {
  const inputs = Object.values(outputs).flatMap((output) => Object.entries(output.inputs));
  return inputs.flatMap(([file, { bytesInOutput }]) => (bytesInOutput > 0 ? file : []));
}

/** Writes the licences and the SBOM of the packages that these files belong to. */
async function describePackages(files: string[], outdir: string): Promise<void> {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const found = [...folders].sort().map(async (folder) => {
    const own = packageSchema.parse(JSON.parse(await readFile(`${folder}/package.json`, "utf8")));
    const names = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return { ...own, texts: await Promise.all(names.map((file) => readFile(`${folder}/${file}`))) };
  });
  const packages = [...indexBy(await Promise.all(found), ({ name, version }) => `${name} ${version}`).values()];
  const sections = packages.map(({ name, version, license, texts }) => [`${name} ${version} (${license})`, ...texts]);
  await writeFile(`${outdir}/THIRD-PARTY-LICENSES.txt`, sections.map((one) => one.join("\n\n")).join("\n\n---\n\n"));
  const components = packages.map(({ name, version, license }) => ({
    type: "library",
    name,
    version,
    purl: `pkg:npm/${name.replace("@", "%40")}@${version}`,
    licenses: license ? [{ expression: license }] : undefined,
  }));
  const metadata = { component: { type: "application", name: manifest.name, version: manifest.version } };
  const sbom = { bomFormat: "CycloneDX", specVersion: "1.6", version: 1, metadata, components };
  await writeFile(`${outdir}/sbom.cdx.json`, JSON.stringify(sbom, null, 2));
}

/** The console's script and styles, which the command reads from its own folder. Returns the files that are in them. */
async function bundleConsole(outdir: string): Promise<string[]> {
  const entryPoints = { console: "cli/console/web/main.tsx" };
  const { metafile } = await build({ entryPoints, outdir, bundle: true, minify: true, format: "esm", metafile: true });
  return bundledIn(metafile);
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
  await describePackages([...bundledIn(metafile), ...others], outdir);
}

for (const folder of ["dist", "build/lambda"]) await rm(folder, { recursive: true, force: true });
await bundle("cli/sluice.ts", "dist", { target: "node20.19" }, await bundleConsole("dist"));
await bundle("functions/lambda.ts", "build/lambda", { target: "node24", outExtension: { ".js": ".mjs" } });
