// npm run bench -- [--peers DIR] [PART...]. docs/concepts/performance.md has the figures.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { findPrograms } from "../../scripts/sandbox/programs.ts";
import { hasRigs, NO_AWS } from "../rigs/rigs.ts";
import { auth100, auth1000 } from "./auth.ts";
import { changes, commands, ui } from "./commands.ts";
import { fleet } from "./fleet.ts";
import { gateway } from "./gateway.ts";
import { peersCrds } from "./peers.ts";
import { admission, growth, idle, release, rollout, routes100, routes1000, sync } from "./races.ts";
import { refusals } from "./refusals.ts";
import { soak } from "./soak.ts";
import { sqs } from "./sqs.ts";
import { waiting } from "./waiting.ts";
import { watcher } from "./watcher.ts";

const USUAL = {
  sync,
  routes100,
  routes1000,
  auth100,
  auth1000,
  idle,
  release,
  rollout,
  waiting,
  admission,
  growth,
  sqs,
  fleet,
  refusals,
  commands,
  changes,
  ui,
  watcher,
};
const PARTS = { ...USUAL, soak, gateway };

const options = { peers: { type: "string" }, "no-cluster": { type: "boolean" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const chosen = values["no-cluster"] ? ["commands"] : positionals;
const unknown = chosen.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part named ${unknown}. The parts are ${Object.keys(PARTS).join(", ")}.`);

// Each program that is started has a listener that ends it with this process.
process.setMaxListeners(0);
Object.assign(process.env, NO_AWS, { AWS_PROFILE: "" });
const { value: programs, problem } = await findPrograms(console.log);
if (problem || !hasRigs) throw new Error(problem ?? "The rigs are not installed: run test/rigs/install.sh.");

const setup = values.peers ? { programs, peers: resolve(values.peers), crds: peersCrds() } : { programs };
for (const name of chosen.length > 0 ? chosen : Object.keys(USUAL)) await PARTS[name](setup);
process.exit();
