// Bundles the command and the Lambda handlers: loading the Kubernetes client file by file costs about a second.
import { rm } from "node:fs/promises";
import { type BuildOptions, build } from "esbuild";

async function bundle(entry: string, outdir: string, options: BuildOptions): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    entryPoints: [entry],
    outdir,
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    // The CommonJS dependencies call require.
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    logLevel: "warning",
    ...options,
  });
}

await bundle("cli/sluice.ts", "dist", { target: "node20.19" });
await bundle("functions/lambda.ts", "build/lambda", { target: "node24", outExtension: { ".js": ".mjs" } });
