// Runs the scripts of generated Jobs on real Deno and Python, with the commands that Keptn's images are known to use.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../../scripts/sandbox/processes.ts";
import { hasRigs, rig } from "../../rigs/rigs.ts";
import { web } from "../../support/gates/keptn.ts";
import { MemoryGates } from "../../support/gates/memory-gates.ts";
import { localServer } from "../../support/local-server.ts";
import { object } from "../../support/objects.ts";

const DENO_RIGHTS = ["--allow-net", "--allow-read", "--allow-write", "--allow-env=DATA,SECURE_DATA,KEPTN_CONTEXT"];
const AWKWARD = "$(SCRIPT) $$ `id` \"é\" 'x' \\n";

/** As the kubelet does for a command and for the values of variables. */
const expanded = (text, env) => text.replace(/\$\$|\$\((\w+)\)/g, (all, name) => (name ? (env[name] ?? all) : "$"));

/** Runs the Job that Sluice makes for a definition with only that Job's variables, and returns how it ended. */
async function run(spec) {
  const cluster = new MemoryGates();
  await cluster.settle(
    object("KeptnTaskDefinition shop/a", { spec }),
    web("1", { pre: "a", metadata: `note=${AWKWARD}` }),
  );
  const { containers, volumes } = cluster.all("Job")[0].spec.template.spec;
  const [{ image, command, env: variables }] = containers;
  const cwd = mkdtempSync(join(tmpdir(), "sluice-job-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));

  const env = { PATH: `${rig("")}:/usr/bin:/bin`, DENO_DIR: cwd, DENO_NO_UPDATE_CHECK: "1" };
  for (const { name, value = "", valueFrom } of variables)
    env[name] = valueFrom ? `from ${valueFrom.secretKeyRef.name}` : expanded(value, env);
  if (volumes) {
    env.SCRIPT = join(cwd, basename(env.SCRIPT));
    writeFileSync(env.SCRIPT, (await cluster.get(`ConfigMap shop/${volumes[0].configMap.name}`)).data.code);
  }
  const entryPoint = image.includes("deno")
    ? ["deno", "run", ...DENO_RIGHTS, env.SCRIPT]
    : ["python3", ...(env.CMD_ARGS.match(/\S+/g) ?? []), env.SCRIPT];
  const [program, ...args] = command?.map((word) => expanded(word, env)) ?? entryPoint;
  return new Promise((resolve) => {
    const child = execFile(program, args, { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.end();
  });
}

const PRINT_VARIABLES = {
  deno: 'console.log(JSON.stringify(["DATA", "SECURE_DATA", "KEPTN_CONTEXT"].map((name: string) => Deno.env.get(name) ?? null)));',
  python:
    'import json, os\nprint(json.dumps([os.getenv(name) for name in ("DATA", "SECURE_DATA", "KEPTN_CONTEXT")]))\n',
};

describe.skipIf(!hasRigs)("on real runtimes", () => {
  describe.each([
    ["deno", "deno"],
    ["function", "deno"],
    ["python", "python"],
  ])("%s", (field, language) => {
    test.each(["inline", "httpRef"])(
      "%s code gets its parameters, secret and context as they were written",
      async (source) => {
        const code = PRINT_VARIABLES[language];
        const { url } = await localServer(() => [200, code, { "content-type": "application/typescript" }]);
        const from = source === "inline" ? { code } : { url: `${url}/check.ts` };
        const result = await run({
          [field]: { [source]: from, parameters: { map: { a: AWKWARD } }, secureParameters: { secret: "s" } },
        });
        const [data, secret, context] = JSON.parse(result.stdout);
        expect([result.code, JSON.parse(data), secret]).toEqual([0, { a: AWKWARD }, "from s"]);
        expect(JSON.parse(context)).toMatchObject({
          workloadVersion: "1",
          taskType: "pre",
          metadata: { note: AWKWARD },
        });
      },
    );

    test("variables that are not given are unset, and an exception fails the Job", async () => {
      const code = `${PRINT_VARIABLES[language]}\n${language === "deno" ? "throw 1" : "raise ValueError"}`;
      const { code: exit, stdout } = await run({ [field]: { inline: { code } } });
      expect([exit, JSON.parse(stdout).slice(0, 2)]).toEqual([1, [null, null]]);
    });
  });

  const PAGES = {
    "/good": [200, "import sys; print('ran', sys.flags.optimize)"],
    "/moved": [302, "", { location: "/good" }],
    "/failing": [200, "raise SystemExit(3)"],
    "/nowhere": [302, ""],
    "/empty": [200, ""],
    "/blank": [200, " \n"],
    "/missing": [404, "# valid Python"],
    "/cut": [200, "pass", { "content-length": "100", connection: "close" }],
  };

  test.each([
    ["/good", 0, "ran 1\n"],
    ["/moved", 0, "ran 1\n"],
    ["/good?a=[1-2]&b=`id`;exit", 0, "ran 1\n"],
    ["/failing", 3, ""],
    ...["/nowhere", "/empty", "/blank", "/missing", "/cut"].map((path) => [path, 1, ""]),
  ])("a Python script at %s ends with %i", async (path, code, stdout) => {
    const { url } = await localServer((request) => PAGES[request.url.split("?")[0]]);
    expect(await run({ python: { httpRef: { url: url + path }, cmdParameters: "-O -B" } })).toMatchObject({
      code,
      stdout,
    });
  });

  test.each(["python", "deno"])("a %s script whose server is down fails", async (language) => {
    const { code, stderr } = await run({ [language]: { httpRef: { url: `http://127.0.0.1:${await freePort()}/a` } } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/connect/i)]);
  });
});
