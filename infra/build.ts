// Bundles the command and the Lambda handlers: loading the Kubernetes client file by file costs about a second.
// So the package needs no other at run time, and every library is a devDependency.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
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

/** Few kubeconfigs name a SOCKS proxy, so its client is a file of its own, read on first use. */
const socksOnDemand: Plugin = {
  name: "socks-on-demand",
  setup(builder) {
    builder.onResolve({ filter: /^socks-proxy-agent$/ }, ({ path }) => ({ path, namespace: "on-demand" }));
    builder.onLoad({ filter: /./, namespace: "on-demand" }, () => ({
      contents:
        'export function SocksProxyAgent(...args) { return new (require("./socks.cjs").SocksProxyAgent)(...args); }',
    }));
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
  const socks = { entryPoints: ["socks-proxy-agent"], outfile: `${outdir}/socks.cjs` };
  const onDemand = await build({
    ...socks,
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
    external: ["./socks.cjs"],
    plugins: [onlyKubeConfig, socksOnDemand],
    logLevel: "warning",
    ...options,
    metafile: true,
  });
  const bundled = Object.keys({ ...main.metafile.inputs, ...onDemand.metafile.inputs });
  await writeFile(`${outdir}/THIRD-PARTY-LICENSES.txt`, await licencesOf(bundled));
}

await bundle("cli/sluice.ts", "dist", { target: "node20.19" });
await bundle("functions/lambda.ts", "build/lambda", { target: "node24", outExtension: { ".js": ".mjs" } });
