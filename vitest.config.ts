import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { NO_AWS, SEED_COUNT } from "./test/rigs/rigs.ts";

const onControlPlane = {
  globalSetup: "test/support/find-programs.ts",
  testTimeout: 180_000,
  hookTimeout: 180_000,
  // Each look is some requests to an API server, which shares the cores with what the test waits for.
  expect: { poll: { timeout: 60_000, interval: 250 } },
};

// The property tests run once for each seed.
const unitTimeout = 120_000 * SEED_COUNT;

export default defineConfig({
  test: {
    // A worker keeps its imports and its control plane from one file to the next.
    isolate: false,
    // More workers than cores, since cluster tests often wait. Each costs a control plane.
    maxWorkers: Math.min(availableParallelism() + 1, 4),
    // The property tests make much short-lived garbage.
    execArgv: ["--max-semi-space-size=64"],
    env: {
      KUBECONFIG: "/dev/null",
      AWS_PROFILE: "",
      AWS_SESSION_TOKEN: "",
      ...NO_AWS,
      // The control planes share the cores, and spend less on idle threads and on collecting garbage this way.
      GOMAXPROCS: "1",
      GOGC: "600",
      GOMEMLIMIT: "1GiB",
    },
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["test/{cli,functions,hosts,project}/**/*.test.ts"],
          testTimeout: unitTimeout,
          hookTimeout: 120_000,
        },
      },
      { extends: true, test: { name: "cluster", include: ["test/cluster/**/*.test.ts"], ...onControlPlane } },
      {
        extends: true,
        test: { name: "faults", include: ["test/faults/*.test.ts"], ...onControlPlane, testTimeout: 600_000 },
      },
      {
        extends: true,
        test: { name: "release", include: ["test/release.test.ts"], testTimeout: 600_000, hookTimeout: 600_000 },
      },
    ],
  },
});
