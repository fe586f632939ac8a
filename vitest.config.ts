import { defineConfig } from "vitest/config";
import { NO_AWS } from "./test/rigs/rigs.ts";

export default defineConfig({
  test: {
    // Each cluster test file starts a control plane of its own.
    fileParallelism: false,
    env: { KUBECONFIG: "/dev/null", AWS_PROFILE: "", AWS_SESSION_TOKEN: "", ...NO_AWS },
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/{cli,functions,hosts,project}/*.test.ts"], testTimeout: 60_000 },
      },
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
