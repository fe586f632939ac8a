import { findPrograms } from "../../infra/sandbox/programs.ts";

export default async function setup(project) {
  const { value: programs, problem } = await findPrograms(console.log);
  if (problem && process.env.SLUICE_TEST_REQUIRE_CLUSTER) throw new Error(problem);
  if (problem) console.warn(`SKIPPING the cluster tests. ${problem}`);
  project.provide("programs", programs);
}
