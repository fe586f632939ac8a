// Helm cannot run the code, so what the chart takes from it is committed. `npm run test:update` rewrites it.
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { PROVIDERS } from "../../functions/data-plane/output/providers/all.ts";
import { GATEWAY_OBJECT_KINDS } from "../../functions/data-plane/resources.ts";
import { createReconcilers } from "../../functions/index.ts";
import { rbacRules } from "../../infra/rbac.ts";
import { validationPolicies } from "../../infra/validation.ts";
import { customResourceDefinitions } from "../../shared/api/crds.ts";
import { readSettings } from "../../shared/runtime/settings.ts";

const rules = rbacRules(createReconcilers(readSettings({})));

test("the chart's rules are those that the functions declare", () =>
  expect(stringify(rules, { aliasDuplicateObjects: false })).toMatchFileSnapshot(
    "../../infra/chart/generated/rules.yaml",
  ));

test("the chart may edit the CRDs of the schemas", () =>
  expect(stringify(customResourceDefinitions().map(({ metadata }) => metadata.name))).toMatchFileSnapshot(
    "../../infra/chart/generated/crd-names.yaml",
  ));

test("the chart's admission policies have the rules of the schemas", () =>
  expect(stringify(validationPolicies(), { lineWidth: 0 })).toMatchFileSnapshot(
    "../../infra/chart/generated/validation.yaml",
  ));

test("the watcher only lists and watches, and nothing can list Secrets", () => {
  expect(new Set(rules.watcher.flatMap(({ verbs }) => verbs))).toEqual(new Set(["list", "watch"]));
  const all = [rules.watcher, rules.resync, ...Object.values(rules.functions)].flat();
  const onSecrets = all.filter(({ resources }) => resources.includes("secrets")).flatMap(({ verbs }) => verbs);
  expect(new Set(onSecrets)).toEqual(new Set(["get"]));
});

test("the kinds that are watched and granted are those of the providers", () => {
  const ofProviders = PROVIDERS.flatMap(({ clusterKind, wasmForms }) => [
    clusterKind,
    ...wasmForms.map(({ kind }) => kind),
  ]);
  expect(GATEWAY_OBJECT_KINDS).toEqual([...new Set(ofProviders)]);
});
