// `sluice plan --against` on repositories as teams keep them: overlays, charts, data files and `.sluice.yaml`.
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { hasRigs, rig } from "../rigs/rigs.ts";
import { sluice, yamlOf } from "../support/command.ts";
import { ANONYMOUS, authPolicy, routeAuth } from "../support/data-plane/auth.ts";
import { gateway, limit, route, routePolicy } from "../support/objects.ts";

const under = (folder, files) =>
  Object.entries(files).flatMap(([name, text]) => (text === undefined ? [] : [[`${folder}/${name}`, text]]));

/** `edits` are laid over `files`. Undefined deletes one. */
function check(files, edits, env = { PATH: dirname(rig("helm")) }) {
  const all = Object.fromEntries([...under("old", files), ...under("new", { ...files, ...edits })]);
  return sluice(["plan", "--strict", "-f", "new", "--against", "old"], { files: all, env });
}
const titlesIn = ({ stdout }) => stdout.split("\n").filter((line) => /^(In |HTTPRoute|any )/.test(line));

const [GATEWAY, ROUTE, KEYS] = [gateway(), route("a"), routeAuth("a")].map((one) => yamlOf(one));
const OPEN = yamlOf(routeAuth("a", "", { rules: ANONYMOUS }));
const NO_PROGRAMS = { PATH: "/nonexistent" };
const RULE = "HTTPRoute shop/a#rule-1";

test("each environment is compared apart, together with what all share", () => {
  const files = { "platform/gateway.yaml": GATEWAY };
  for (const name of ["prod", "staging"])
    Object.assign(files, { [`apps/${name}/route.yaml`]: ROUTE, [`policies/${name}.yaml`]: KEYS });
  expect(titlesIn(check(files, { "policies/prod.yaml": undefined }))).toEqual([`In prod: ${RULE}`]);
  expect(titlesIn(check(files, { "policies/staging.yaml": OPEN }))).toEqual([`In staging: ${RULE}`]);
  const renamed = { "apps/prod/route.yaml": undefined, "policies/prod.yaml": undefined, "apps/live/route.yaml": ROUTE };
  expect(check(files, { ...renamed, "policies/live.yaml": KEYS })).toMatchObject({ status: 0 });
  expect(check(files, { ...renamed, "policies/live.yaml": OPEN })).toMatchObject({ status: 1 });
});

test("input that cannot be read or built fails the check, though it is old, until it is ignored", () => {
  const files = {
    "a.yaml": yamlOf(gateway()),
    "vendor/b.yaml": "kind: {{ x }} y",
    "c/kustomization.yaml": "resources: []",
  };
  expect(check(files, {}, NO_PROGRAMS)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /^Not compared:\n {2}new\/vendor\/b.yaml:1: not valid YAML.*\n {2}new\/c\/kustomization.yaml: cannot be built: neither kustomize nor kubectl.*\n\nSome input was not compared/,
    ),
  });
  expect(check(files, { ".sluice.yaml": "ignore: [vendor/, /c]" }, NO_PROGRAMS)).toMatchObject({ status: 0 });
});

test("a change cannot ignore itself", () => {
  const files = { "a.yaml": yamlOf(gateway(), route("a")), "auth/keys.yaml": KEYS };
  const ignoring = { ".sluice.yaml": "ignore: [auth]" };
  expect(check(files, { ...ignoring, "auth/keys.yaml": OPEN }).status).toBe(1);
  expect(check({ ...files, ...ignoring }, { "auth/keys.yaml": OPEN }).status).toBe(0);
});

test("values files and data are skipped without being parsed", () => {
  const data = JSON.stringify(Array.from({ length: 200_000 }, (_, id) => ({ id, kind: "point", at: [1, 2] })));
  const files = { "a.yaml": GATEWAY, "data.json": data, "values.yaml": "name: {{ x }} y" };
  expect(
    check(files, { "a.yaml": yamlOf(gateway(), route("a")) }, { NODE_OPTIONS: "--max-old-space-size=200" }),
  ).toMatchObject({ status: 0, stderr: "" });
});

test("an acceptance covers its own loss or finding, and no wider one", () => {
  const opening = (value) =>
    yamlOf(
      route("a", { rules: [{ name: "rule-1" }, { name: "up", matches: [{ path: { value } }] }] }),
      authPolicy("up", "HTTPRoute a#up", { rules: ANONYMOUS }),
    );
  const files = { "a.yaml": yamlOf(gateway(), routeAuth("a")), "route.yaml": ROUTE };
  const [, id] = /to accept: (\S+)/.exec(check(files, { "route.yaml": opening("/up") }).stdout);
  const accepting = { ".sluice.yaml": yamlOf({ accept: [{ loss: id, reason: "The probe has no key." }] }) };
  expect(check(files, { ...accepting, "route.yaml": opening("/up") })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("accepted: The probe has no key."),
  });
  expect(check(files, { ...accepting, "route.yaml": opening("/api") })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("so its entry can go"),
  });

  const idle = { "limits.yaml": yamlOf(routePolicy("a", { l: limit(5), none: {} })) };
  const [, finding] = /warning: (.*)/.exec(check(files, idle).stderr);
  expect(
    check(files, { ...idle, ".sluice.yaml": yamlOf({ accept: [{ finding, reason: "Filled in later." }] }) }).status,
  ).toBe(0);
  expect(check(files, { ".sluice.yaml": `accept:\n- loss: ${id}` })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/new\/.sluice.yaml:2: accept\[0\].reason/),
  });
});

describe.skipIf(!hasRigs)("with kustomize and Helm", () => {
  const overlays = {
    "base/kustomization.yaml": "resources: [gateway.yaml, route.yaml, keys.yaml]",
    ...{ "base/gateway.yaml": GATEWAY, "base/route.yaml": ROUTE, "base/keys.yaml": KEYS },
    ...{ "prod/kustomization.yaml": "resources: [../base]", "staging/kustomization.yaml": "resources: [../base]" },
  };
  const patched = {
    "prod/kustomization.yaml": "{ resources: [../base], patches: [{ path: open.yaml, target: { kind: AuthPolicy } }] }",
    "prod/open.yaml": "- { op: replace, path: /spec/rules/authentication/key, value: { anonymous: {} } }",
  };

  test("a patch counts in its overlay, and a file counts only while it is listed", () => {
    expect(titlesIn(check(overlays, patched))).toEqual([`In prod: ${RULE}`]);
    const unlisted = check(overlays, { "base/kustomization.yaml": "resources: [gateway.yaml, route.yaml]" });
    expect([unlisted.status, titlesIn(unlisted).slice(0, 2)]).toEqual([
      1,
      ["prod", "staging"].map((name) => expect.stringContaining(`In ${name}: ${RULE}`)),
    ]);
  });

  test("explain builds the overlay too, and so confirms the finding", () => {
    const answers = ["prod", "staging"].map(
      (name) =>
        sluice(["explain", "http://a.example.com/", "-f", name], {
          files: { ...overlays, ...patched },
          env: { PATH: dirname(rig("helm")) },
        }).stdout,
    );
    expect(answers).toEqual([
      expect.stringContaining("not authenticated"),
      expect.stringContaining("authenticated by:"),
    ]);
  });

  const chart = {
    "chart/Chart.yaml": "{ apiVersion: v2, name: Shop_API, version: 1.0.0 }",
    "chart/values.yaml": "auth: true",
    "chart/values-prod.yaml": "replicas: 3",
    "chart/templates/all.yaml": `${GATEWAY}---\n${ROUTE}{{ if and .Values.auth (.Capabilities.APIVersions.Has "kuadrant.io/v1") }}\n---\n${KEYS}{{ end }}`,
  };

  test("a chart is rendered with each of its values files, or with those that .sluice.yaml lists", () => {
    expect(titlesIn(check(chart, { "chart/values-prod.yaml": "auth: false" }))).toEqual([`In prod: ${RULE}`]);
    const listed = {
      ...chart,
      "envs/eu.yaml": "a: 1",
      ".sluice.yaml": "charts: [{ path: chart, values: [envs/eu.yaml] }]",
    };
    expect(titlesIn(check(listed, { "envs/eu.yaml": "auth: false" }))).toEqual([RULE]);
    expect(check(chart, { "chart/templates/all.yaml": "{{ fail `no` }}" })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("values-prod.yaml: cannot be built: helm failed"),
    });
  });
});
