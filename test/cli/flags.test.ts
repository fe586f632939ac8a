import { expect, test } from "vitest";
import { sluice, yamlOf } from "../support/command.ts";
import { cartFlag, featureFlag, flagSource, withSidecar } from "../support/flags.ts";
import { object } from "../support/objects.ts";

test("plan names the line of each mistake in a flag, and gives the other flags their files", () => {
  const faults = {
    "variants: must be all booleans, strings, numbers or objects, but has boolean and string": {
      variants: { on: true, off: "no" },
    },
    'targeting.if[0]: there is no operator "ends_whit"': { targeting: { if: [{ ends_whit: [] }, "on"] } },
    'targeting.if[0]: "staff" is not in $evaluators': { targeting: { if: [{ $ref: "staff" }, "on"] } },
    "metadata.team: must be a string, a number or a boolean": { metadata: { team: [] } },
  };
  const bad = Object.values(faults).map((fields, index) => featureFlag(cartFlag("on", fields), `shop/bad${index}`));
  const targeted = featureFlag(
    cartFlag("off", {
      targeting: {
        fractional: [
          ["on", 1],
          ["off", 9],
        ],
      },
    }),
  );
  const sources = [targeted, ...bad].map(({ metadata }) => ({ provider: "file", source: metadata.name }));
  const { status, stdout, stderr } = sluice(["plan", "-f", "-", "-o", "json"], {
    input: yamlOf(targeted, ...bad, flagSource(sources)),
  });
  for (const message of Object.keys(faults)) expect(stderr).toContain(message);
  expect(stderr.match(/:\d+: error: FeatureFlag shop\/bad\d/g)).toHaveLength(4);
  const files = JSON.parse(stdout).items.filter(({ kind }) => kind === "ConfigMap");
  expect([status, files.map(({ metadata }) => metadata.name)]).toEqual([1, ["cart"]]);
});

test("plan and explain say what each object gives, and hide a source's credentials", () => {
  const sources = [
    { source: "cart" },
    { provider: "http", source: "https://ann:secret@flags.example.com/all?key=secret" },
  ];
  const input = yamlOf(
    featureFlag(),
    flagSource(sources),
    withSidecar("web"),
    object("Flagd shop/flags", { spec: { featureFlagSource: "main" } }),
  );
  const { status, stdout } = sluice(["plan", "--strict", "-f", "-"], { input });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/new-cart: on \(true\).*gives Deployment shop\/flags, Service shop\/flags.*a flagd sidecar/s),
  ]);
  expect(sluice(["explain", "ffs/main", "-f", "-"], { input }).stdout.split("\n")).toEqual([
    "FeatureFlagSource shop/main: accepted",
    "  kubernetes: FeatureFlag shop/cart",
    "  http: https://flags.example.com/all",
    "  gives Role shop/sluice-flags, RoleBinding shop/sluice-flags",
    "",
  ]);
});
