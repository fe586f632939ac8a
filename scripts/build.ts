// Bundles the command and the Lambda handlers: loading the Kubernetes client file by file costs about a second.
// So the package needs no other at run time, and every library is a devDependency.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

/** Sluice uses only the client's `KubeConfig`. Its generated API and `node-fetch` would be half of the bundle, and are never called. */
const onlyKubeConfig: Plugin = {
  name: "only-kubeconfig",
  setup(builder) {
    builder.onResolve({ filter: /^(node-fetch|\.\/gen\/index\.js)$/ }, ({ importer, path }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** What only an unusual kubeconfig or an old operator's limits file needs, by library. */
const RARELY_USED = { "socks-proxy-agent": "SocksProxyAgent", "jsonpath-plus": "JSONPath", yaml: "parseDocument" };
const RARELY_USED_FILE = "./rarely-used.cjs";

/** Those are in a file of their own, which is read on first use. */
const onDemand: Plugin = {
  name: "on-demand",
  setup(builder) {
    const importers = /(client-node.dist.\w+\.js|functions.limitador.config-map\.ts)$/;
    builder.onResolve({ filter: /./ }, ({ importer, path }) =>
      path in RARELY_USED && importers.test(importer) ? { path, namespace: "on-demand" } : undefined,
    );
    const standIns = Object.values(RARELY_USED).map(
      (name) => `export function ${name}(...args) {
        const real = require("${RARELY_USED_FILE}").${name};
        return new.target ? new real(...args) : real(...args);
      }`,
    );
    builder.onLoad({ filter: /./, namespace: "on-demand" }, () => ({ contents: standIns.join("\n") }));
  },
};

/** The licence of each package that any of these files belong to. */
async function licencesOf(files: string[]): Promise<string> {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const sections = [...folders].sort().map(async (folder) => {
    const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
    const texts = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [
      `${name} ${version} (${license})`,
      ...(await Promise.all(texts.map((file) => readFile(`${folder}/${file}`)))),
    ];
  });
  return (await Promise.all(sections)).map((section) => section.join("\n\n")).join("\n\n---\n\n");
}

async function bundle(entry: string, outdir: string, options: BuildOptions): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  const contents = Object.entries(RARELY_USED).map(([library, name]) => `export { ${name} } from "${library}";`);
  const rare = await build({
    stdin: { contents: contents.join("\n"), resolveDir: "." },
    outfile: join(outdir, RARELY_USED_FILE),
    metafile: true,
    bundle: true,
    minify: true,
    platform: "node",
    logLevel: "warning",
  });
  const main = await build({
    entryPoints: [entry],
    outdir,
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    // ES modules first, since only those can lose their unused parts. `yaml` keeps its own under another name.
    mainFields: ["module", "main"],
    // The CommonJS dependencies call require.
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
    external: [RARELY_USED_FILE],
    plugins: [onlyKubeConfig, onDemand],
    logLevel: "warning",
    ...options,
    metafile: true,
  });
  const bundled = Object.keys({ ...main.metafile.inputs, ...rare.metafile.inputs });
  await writeFile(`${outdir}/THIRD-PARTY-LICENSES.txt`, await licencesOf(bundled));
}

await bundle("cli/sluice.ts", "dist", { target: "node20.19" });
await bundle("functions/lambda.ts", "build/lambda", { target: "node24", outExtension: { ".js": ".mjs" } });
