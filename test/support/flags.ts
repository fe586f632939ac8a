// Short ways to write FeatureFlags, FeatureFlagSources and the workloads that use them.
import { object } from "./objects.ts";

export const cartFlag = (defaultVariant = "on", fields = {}) => ({
  state: "ENABLED",
  variants: { on: true, off: false },
  defaultVariant,
  ...fields,
});

export const featureFlag = (flag = cartFlag(), name = "shop/cart") =>
  object(`FeatureFlag ${name}`, { spec: { flagSpec: { flags: { "new-cart": flag } } } });

export const flagSource = (sources, fields = {}, name = "shop/main") =>
  object(`FeatureFlagSource ${name}`, { spec: { sources, ...fields } });

export const asksForSidecar = (list = "main") => ({
  "openfeature.dev/enabled": "true",
  "openfeature.dev/featureflagsource": list,
});

export function withSidecar(name, list = "main") {
  const metadata = { labels: { app: name }, annotations: asksForSidecar(list) };
  const template = { metadata, spec: { containers: [{ name: "app", image: "a" }] } };
  return object(`Deployment shop/${name}`, { spec: { selector: { matchLabels: { app: name } }, template } });
}
