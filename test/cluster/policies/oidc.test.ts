import { expect, test } from "vitest";
import { controllerReference } from "../../../shared/api/object.ts";
import { onCluster } from "../../support/cluster.ts";
import { apiKey, authPolicy, isProtected, oidcPolicy } from "../../support/data-plane/auth.ts";
import { gateway, istioClass, kuadrant, route, wasmConfigOf } from "../../support/objects.ts";

const ENFORCED = "True Enforced: OIDCPolicy has been successfully enforced";

onCluster("OIDCPolicy", (cluster) => {
  const statusOf = (type, name = "p") => cluster.conditionOf(`OIDCPolicy shop/${name}`, type);
  const namesOf = async (kind) => (await cluster.list(kind, "shop")).map(({ metadata }) => metadata.name);
  const plugin = () => cluster.get("WasmPlugin shop/kuadrant-gw");
  const open = (...objects) => cluster.apply(kuadrant(), istioClass(), gateway(), route("a"), ...objects);

  test("it takes over Kuadrant's objects, follows its route, outlives a bad edit, and takes its objects with it", async () => {
    await cluster.stopSluice();
    await open(oidcPolicy("p", "HTTPRoute a"));
    const ownerReferences = [controllerReference(await cluster.get("OIDCPolicy shop/p"))];
    const owned = (item) => ({ ...item, metadata: { ...item.metadata, ownerReferences } });
    const overrides = {
      strategy: "merge",
      rules: { authentication: { oidc: { jwt: { issuerUrl: "https://sso.example.com" } } } },
    };
    await cluster.apply(
      owned(authPolicy("p", "HTTPRoute a", { overrides })),
      owned(route("p-callback", { hostnames: undefined })),
    );
    const { uid } = (await cluster.get("AuthPolicy shop/p")).metadata;
    await cluster.startSluice();
    await expect.poll(() => statusOf("Enforced")).toBe(ENFORCED);
    await cluster.expectRest();
    const { metadata, spec } = await cluster.get("AuthPolicy shop/p");
    expect([metadata.uid, spec.overrides.rules.authentication.oidc.credentials]).toEqual([
      uid,
      { cookie: { name: "jwt" } },
    ]);
    expect(await namesOf("AuthPolicy")).toEqual(["p", "p-callback"]);
    expect(wasmConfigOf(await plugin()).services["login-service"]).toMatchObject({
      timeout: "10s",
      failureMode: "deny",
    });

    await cluster.apply(route("a", { hostnames: ["new.example.com"] }));
    await expect
      .poll(async () => (await cluster.get("HTTPRoute shop/p-callback")).spec.hostnames)
      .toEqual(["new.example.com"]);

    await cluster.apply(oidcPolicy("p", "HTTPRoute a", { issuerURL: "sso.example.com" }));
    await expect
      .poll(() => statusOf("Accepted"))
      .toMatch(/^False .*spec.provider.issuerURL: must be an http or https URL/);
    expect([await statusOf("Enforced"), (await cluster.get("AuthPolicy shop/p")).spec]).toEqual([undefined, spec]);

    await cluster.delete("OIDCPolicy shop/p");
    await expect.poll(async () => [await namesOf("AuthPolicy"), await namesOf("HTTPRoute")]).toEqual([[], ["a"]]);
  });

  test("its target is closed while its AuthPolicy cannot be made, and no other route is", async () => {
    await open(route("b"), route("c"), authPolicy("p", "HTTPRoute c"), oidcPolicy("p", "HTTPRoute a"));
    await expect.poll(() => statusOf("Accepted")).toMatch(/^False .*AuthPolicy shop\/p belongs to someone else/);
    const stored = await plugin();
    expect(["a", "b", "c"].map((name) => isProtected(stored, `${name}.example.com`))).toEqual([true, false, true]);
    expect((await cluster.get("AuthPolicy shop/p")).spec.targetRef.name).toBe("c");
  });

  test("it is not enforced under a gateway's overrides that would refuse its callback", async () => {
    await open(
      authPolicy("all", "Gateway gw", { overrides: { strategy: "merge", rules: apiKey() } }),
      oidcPolicy("p", "HTTPRoute a"),
    );
    await expect
      .poll(() => statusOf("Enforced"))
      .toMatch(/^False .*nobody can log in, since AuthPolicy shop\/all overrides/);
    await cluster.apply(authPolicy("all", "Gateway gw", { defaults: { strategy: "merge", rules: apiKey() } }));
    await expect.poll(() => statusOf("Enforced")).toBe(ENFORCED);
  });

  test("a gateway's policy has callbacks for all the hostnames of its routes", async () => {
    const many = route("many", { hostnames: Array.from({ length: 16 }, (_, index) => `h${index}.example.com`) });
    await open(many, route("any", { hostnames: undefined }), oidcPolicy("p", "Gateway gw"));
    const callbacks = async () =>
      (await cluster.list("HTTPRoute"))
        .filter(({ metadata }) => metadata.ownerReferences)
        .map(({ spec }) => spec.hostnames?.length);
    await expect.poll(callbacks).toEqual([undefined, 16, 1]);
    await expect.poll(() => statusOf("Enforced")).toBe(ENFORCED);
    await cluster.delete(many);
    await expect.poll(callbacks).toEqual([undefined, 1]);
    await expect.poll(() => namesOf("AuthPolicy")).toEqual(["p", "p-callback", "p-callback-2"]);
  });
});
