import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Each cluster test file starts a control plane of its own.
    fileParallelism: false,
    env: { KUBECONFIG: "/dev/null" },
    projects: [
      { extends: true, test: { name: "unit", include: ["test/*.test.ts"], testTimeout: 60_000 } },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/cluster/*.test.ts"],
          globalSetup: "test/support/find-programs.ts",
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 45_000, interval: 100 } },
        },
      },
    ],
  },
});
