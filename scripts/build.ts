// Bundles the command and the Lambda handlers, since loading their libraries file by file takes about a second.
// The package then has no dependencies at run time, which is why every library is a devDependency.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

const KUBECONFIG_FILE = join("@kubernetes", "client-node", "dist", "config.js");
const UNUSED_IMPORTS = ["node-fetch", "./gen/index.js"];

/**
 * Sluice uses only `KubeConfig` of the Kubernetes client. That class imports the generated API and `node-fetch` for
 * methods that Sluice never calls, which tree shaking cannot remove, so both imports are replaced by an empty module.
 * That cuts the code that a process with a proxy or an old auth provider loads from 830 kB to 200.
 */
const onlyKubeConfig: Plugin = {
  name: "only-kubeconfig",
  setup(builder) {
    const unmatched = new Set(UNUSED_IMPORTS);
    builder.onResolve({ filter: /./ }, ({ importer, path }) => {
      if (!importer.endsWith(KUBECONFIG_FILE) || !UNUSED_IMPORTS.includes(path)) return undefined;
      unmatched.delete(path);
      return { path, namespace: "unused" };
    });
    builder.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
    builder.onEnd(() => ({
      errors: [...unmatched].map((path) => ({ text: `KubeConfig no longer imports ${path}: update scripts/build.ts` })),
    }));
  },
};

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

async function bundle(entry: string, outdir: string, options: BuildOptions): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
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
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
    plugins: [onlyKubeConfig],
    logLevel: "warning",
    ...options,
    metafile: true,
  });
  await writeFile(`${outdir}/THIRD-PARTY-LICENSES.txt`, await licencesOf(Object.keys(metafile.inputs)));
}

await bundle("cli/sluice.ts", "dist", { target: "node20.19" });
await bundle("functions/lambda.ts", "build/lambda", { target: "node24", outExtension: { ".js": ".mjs" } });
