// Random edits, mistakes, refused writes and kills. After every write, no request is served more freely than both its old
// and its new policies allow, and no tenant's edit has changed anything for the other tenant.
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatRef } from "../../../shared/api/object.ts";
import { runReconcile } from "../../../shared/engine/run.ts";
import { ApiError } from "../../../shared/kube/client.ts";
import { groupOf } from "../../support/data-plane/auth.ts";
import { outcomeOf } from "../../support/data-plane/module.ts";
import {
  PATHS,
  PLATFORM,
  policyOf,
  REFUSED_RULE,
  routeOf,
  ruleIndexFor,
  sectionOf,
  strayObjectsOf,
  TENANTS,
  winnerAmong,
} from "../../support/data-plane/tenants.ts";
import { memoryCluster, NOW } from "../../support/memory.ts";
import { wasmConfigOf } from "../../support/objects.ts";
import { check, scaled } from "../../support/properties.ts";

const REQUESTS = TENANTS.flatMap((tenant) => PATHS.map((path) => ({ tenant, path })));
const nameOf = ({ tenant, path }) => `${tenant}.test${path}`;

class History {
  rules = Object.fromEntries(
    TENANTS.map((tenant) => [tenant, [{ path: "/admin" }, { path: "/health", name: "health" }]]),
  );
  /** By reference. A policy with a mistake has its last good version as `before`. */
  policies = new Map();
  /** The tenants that have an OIDCPolicy. */
  closed = new Set();
  /** By request, what it may meet: what it met at each edit since Sluice last caught up, and what each edit asked for. */
  allowed = new Map();
  faults = [];
  writes = 0;
  refusedKinds = [];
  writesLeft = Infinity;

  constructor() {
    this.cluster = memoryCluster([...PLATFORM, ...TENANTS.map((tenant) => routeOf(tenant, this.rules[tenant]))]);
    this.client = this.cluster.client;
    const write = this.client.write.bind(this.client);
    this.client.write = async (one) => {
      const { kind, spec } = one.desired ?? one.observed;
      if (this.writesLeft-- <= 0 || this.refusedKinds.includes(kind)) throw new ApiError(500, "down");
      if (kind === "AuthConfig" && one.desired && spec.metadata?.[REFUSED_RULE]) throw new ApiError(422, "invalid");
      const result = write(one);
      if (["AuthConfig", "WasmPlugin", "Limitador"].includes(kind)) this.verify(`${one.action} ${kind}`);
      return result;
    };
  }

  /** What the stored objects do with a request. Undefined if no rule serves it. */
  met({ tenant, path }) {
    const rules = this.rules[tenant];
    const index = ruleIndexFor(rules, path);
    if (index < 0) return undefined;
    const stored = new Map(this.client.all().map((one) => [formatRef(one), one]));
    const actionSets = wasmConfigOf(stored.get("WasmPlugin infra/kuadrant-gw"))?.actionSets ?? [];
    const request = {
      method: "GET",
      host: `${tenant}.test`,
      path,
      headers: [],
      port: 80,
      route: rules[index].name ?? `${tenant}.r.${index}`,
    };
    const { auth: name, denied } = outcomeOf(actionSets, request);
    const authConfig = stored.get(`AuthConfig kuadrant-system/${name}`);
    const tiers = authConfig?.spec.response?.success.dynamicMetadata.kuadrant.json.properties.plan.expression;
    const auth = tiers ? { kuadrant: { plan: /"(.*?)"/.exec(tiers)[1], caller: "c" } } : {};
    const loaded = JSON.stringify(stored.get("Limitador kuadrant-system/limitador")?.spec.limits ?? []);
    const limits = outcomeOf(actionSets, { ...request, auth }).limits.filter((limit) =>
      loaded.includes(`limit.${limit}__`),
    );
    if (authConfig?.spec.metadata?.leak) this.faults.push(`${nameOf({ tenant, path })} is sent the platform's Secret`);
    return { auth: denied || (name && !authConfig) ? "denied" : (groupOf(authConfig) ?? "anonymous"), limits };
  }

  /** What the policies ask for. A mistake asks for nothing new, so what it would decide is undefined. */
  asked({ tenant, path }) {
    const rules = this.rules[tenant];
    const index = ruleIndexFor(rules, path);
    if (index < 0) return undefined;
    const meant = [...this.policies.values()].flatMap((one) => (one.mistake === "target" ? (one.before ?? []) : one));
    const [auth, limit] = [true, false].map((isAuth) => winnerAmong(meant, isAuth, tenant, sectionOf(rules, index)));
    const isIdle = limit?.kind === "PlanPolicy" && !auth;
    return {
      auth: auth?.mistake ? undefined : (auth?.value ?? "anonymous"),
      limits: isIdle || !limit ? [] : limit.mistake ? undefined : [limit.value],
    };
  }

  allow(request, ...protections) {
    this.allowed.set(nameOf(request), [...(this.allowed.get(nameOf(request)) ?? []), ...protections.filter(Boolean)]);
  }

  verify(write) {
    this.writes++;
    for (const request of REQUESTS) {
      const met = this.met(request);
      const allowed = this.allowed.get(nameOf(request)) ?? [];
      const say = (text) =>
        this.faults.push(`after ${write}, ${nameOf(request)} ${text}: ${JSON.stringify({ met, allowed })}`);
      const untouched = this.untouched?.get(request);
      if (untouched && JSON.stringify(met) !== untouched) say("was changed by another tenant");
      if (!met || met.auth === "denied") continue;
      if (!allowed.some(({ auth }) => auth === met.auth || auth === "anonymous")) say("admits the wrong callers");
      if (!allowed.some(({ limits }) => limits?.every((limit) => met.limits.includes(limit))))
        say("has lost its limit");
    }
  }

  editRoute(tenant, change) {
    const rules = change(this.rules[tenant]);
    if (rules.length === 0) return;
    this.rules[tenant] = rules;
    this.client.put(routeOf(tenant, rules));
    this.allowWithoutMistakes(tenant);
    // A policy whose section is gone goes on protecting the rule that has its requests, and whatever that rule comes to take.
    const stranded = [...this.policies.values()].filter(
      (one) => one.namespace === tenant && this.isStranded(one) && one.value !== "anonymous",
    );
    for (const { kind, value } of stranded)
      for (const path of PATHS)
        this.allow({ tenant, path }, kind === "AuthPolicy" ? { auth: value } : { limits: [value] });
  }

  isStranded({ namespace, section, mistake }) {
    return (
      mistake === "target" ||
      (section && !this.rules[namespace].some((_, index, rules) => sectionOf(rules, index) === section))
    );
  }

  /** Nobody can tell what a policy with a mistake would have meant for the requests that an edit brings to it. */
  allowWithoutMistakes(tenant) {
    const all = this.policies;
    this.policies = new Map([...all].filter(([, { mistake }]) => mistake !== "target"));
    for (const request of REQUESTS.filter((one) => [one.tenant, "infra"].includes(tenant))) {
      const asked = this.asked(request);
      this.allow(request, asked && { limits: asked.limits ?? [], auth: asked.auth });
    }
    this.policies = all;
  }

  putPolicy(policy) {
    const reference = `${policy.kind} ${policy.namespace}/${policy.name}`;
    const stored = this.policies.get(reference);
    // A mistyped target leaves the rest of the policy as it was.
    const before = stored?.mistake === "target" ? stored.before : stored;
    const next =
      policy.mistake === "target" && before ? { ...before, mistake: before.mistake ?? "target", before } : policy;
    this.policies.set(reference, next);
    this.client.put(policyOf(next));
    if (stored && (stored.section !== next.section || stored.overrides !== next.overrides))
      this.allowWithoutMistakes(next.namespace);
  }

  removePolicy(reference) {
    const policy = this.policies.get(reference);
    this.client.remove(policyOf(policy));
    this.policies.delete(reference);
    this.allowWithoutMistakes(policy.namespace);
  }

  async play({ edit, tenant, fault, ...choices }, serial) {
    const others = REQUESTS.filter((request) => tenant !== "infra" && request.tenant !== tenant);
    this.untouched =
      this.allowed.size === 0 ? new Map(others.map((one) => [one, JSON.stringify(this.met(one))])) : undefined;
    for (const request of REQUESTS) this.allow(request, this.met(request));
    EDITS[edit](this, tenant, { ...choices, serial });
    for (const request of REQUESTS) this.allow(request, this.met(request), this.asked(request));

    if (!fault) return this.catchUp();
    [this.refusedKinds, this.writesLeft] = [fault.refusedKinds, fault.killAfter ?? Infinity];
    const reconciler = this.cluster.functions.find(({ name }) => name === "rate-limits");
    for (let round = 0; round < fault.rounds; round++)
      await runReconcile(reconciler, "cluster", this.client, { now: NOW, cache: this.cluster.cache });
    if (this.writesLeft < 0) this.cluster.cache.clear();
  }

  async catchUp() {
    [this.refusedKinds, this.writesLeft] = [[], Infinity];
    await this.cluster.settle();
    this.allowed.clear();
    // A tenant without mistakes gets just what it asks for, whatever the other has done.
    const isOff = (policy) => policy.mistake || this.isStranded(policy);
    const unsure = new Set([
      ...this.closed,
      ...[...this.policies.values()].filter(isOff).map(({ namespace }) => namespace),
    ]);
    for (const request of REQUESTS.filter(({ tenant }) => !unsure.has(tenant) && !unsure.has("infra"))) {
      const [met, asked] = [this.met(request), this.asked(request)];
      // A plan without an AuthPolicy is a mistake too.
      const isIdle = asked?.limits.length === 0 && this.policies.has(`PlanPolicy ${request.tenant}/route`);
      if (met?.auth !== asked?.auth || (!isIdle && String(met?.limits) !== String(asked?.limits)))
        this.faults.push(`${nameOf(request)} ends with ${JSON.stringify({ met, asked })}`);
    }
  }
}

const ownerOf = (tenant) => (tenant === "infra" ? "bank" : tenant);

function placed(history, tenant, { number, isNarrow, mistake }) {
  const rules = history.rules[tenant];
  const section = rules && isNarrow ? sectionOf(rules, number % rules.length) : undefined;
  return { namespace: tenant, name: section ? "rule" : "route", section, mistake, overrides: !rules && isNarrow };
}

const EDITS = {
  insertRule: (history, tenant, { number, path, isNarrow, serial }) =>
    history.editRoute(ownerOf(tenant), (rules) =>
      rules
        .filter((rule) => rule.path !== path)
        .toSpliced(number % 3, 0, { path, name: isNarrow ? `n${serial}` : undefined }),
    ),
  removeRule: (history, tenant, { number }) =>
    history.editRoute(ownerOf(tenant), (rules) => rules.toSpliced(number % rules.length, 1)),
  renameRule: (history, tenant, { number, serial }) =>
    history.editRoute(ownerOf(tenant), (rules) =>
      rules.map((rule, index) => (index === number % rules.length ? { ...rule, name: `n${serial}` } : rule)),
    ),
  protect: (history, tenant, choices) =>
    history.putPolicy({
      ...placed(history, tenant, choices),
      kind: "AuthPolicy",
      value: choices.number % 3 ? `g${choices.serial}` : "anonymous",
    }),
  limit(history, tenant, choices) {
    const place = placed(history, tenant, choices);
    const kind = tenant === "bank" && !place.section ? "PlanPolicy" : "RateLimitPolicy";
    history.putPolicy({ ...place, kind, value: `l${choices.serial}` });
  },
  removePolicy(history, tenant, { number }) {
    const own = [...history.policies].filter(([, { namespace }]) => namespace === tenant);
    if (own.length > 0) history.removePolicy(own[number % own.length][0]);
  },
  stray(history, tenant, { number }) {
    const stray = strayObjectsOf(ownerOf(tenant))[number % 3];
    if (stray.kind === "OIDCPolicy") history.closed.add(ownerOf(tenant));
    history.client.put(stray);
  },
};

const steps = fc.array(
  fc.record({
    edit: fc.constantFrom(...Object.keys(EDITS), "insertRule", "protect", "protect", "limit"),
    tenant: fc.constantFrom("bank", "bank", "bank", "blog", "blog", "infra"),
    number: fc.nat(11),
    path: fc.constantFrom(...PATHS),
    isNarrow: fc.boolean(),
    mistake: fc.option(fc.constantFrom("expression", "schema", "refused", "secret", "target"), {
      nil: undefined,
      freq: 2,
    }),
    fault: fc.option(
      fc.record({
        refusedKinds: fc.subarray(["WasmPlugin", "AuthConfig", "Limitador", "RateLimitPolicy"], { maxLength: 2 }),
        killAfter: fc.option(fc.nat(5), { nil: undefined, freq: 2 }),
        rounds: fc.nat(3),
      }),
      { nil: undefined, freq: 2 },
    ),
  }),
  { minLength: 2, maxLength: 24, size: "max" },
);

test("every state on the way is safe, and tenants do not touch each other", async () => {
  let writes = 0;
  await check(40, steps, async (all) => {
    const history = new History();
    await history.play({ edit: "removePolicy", tenant: "infra" });
    for (const [serial, step] of all.entries()) await history.play(step, serial);
    history.untouched = undefined;
    for (const request of REQUESTS) history.allow(request, history.met(request), history.asked(request));
    await history.catchUp();
    expect(history.faults.slice(0, 3)).toEqual([]);
    writes += history.writes;
  });
  expect(writes).toBeGreaterThan(scaled(500));
});
