import { findPrograms } from "../../scripts/sandbox/programs.ts";
import { hasRigs } from "../rigs/rigs.ts";

export default async function setup(project) {
  const { value: programs, problem } = await findPrograms(console.log);
  if (problem && process.env.SLUICE_TEST_REQUIRE_CLUSTER) throw new Error(problem);
  if (problem) console.warn(`SKIPPING the cluster tests. ${problem}`);
  project.provide("programs", programs);

  const noRigs = "The rigs are not installed: run test/rigs/install.sh.";
  if (!hasRigs && process.env.SLUICE_TEST_REQUIRE_CLUSTER) throw new Error(noRigs);
  if (!hasRigs) console.warn(`SKIPPING the tests of SQS, Lambda and the chart. ${noRigs}`);
}
