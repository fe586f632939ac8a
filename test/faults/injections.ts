// The faults of the API server and of the process that the scenario is played under.
import { expect } from "vitest";
import { randomFrom } from "./scenario.ts";

const isSecondPage = ({ url }) => url.searchParams.has("continue");

/** The calls that each fault can hit, its chance on each, and what it does. */
const FAULTS = {
  409: [({ isWrite }) => isWrite, 0.2, (call) => call.fail(409)],
  429: [() => true, 0.02, (call) => call.fail(429, { "retry-after": "1" })],
  "500 on a read": [({ isWrite }) => !isWrite, 0.02, (call) => call.fail(500)],
  "500 on a write": [({ isWrite }) => isWrite, 0.2, (call) => call.fail(500)],
  "reset before the work": [() => true, 0.03, (call) => call.reset()],
  "reset after the write": [({ isWrite }) => isWrite, 0.3, (call) => call.forward(call.reset)],
  "500 on page two": [isSecondPage, 0.05, (call) => call.fail(500)],
  "410 on page two": [isSecondPage, 0.05, (call) => call.fail(410)],
};
/** The most times that one fault hits in a run. More would only wait out longer backoffs. */
const MOST_STRIKES = 12;
/** The most failed reconciles of one key in a row. The backoff doubles with each, and would outlast the wait for the result. */
const MOST_IN_A_ROW = 4;

function hasLongBackoff(log) {
  const latest = new Map(log.filter(({ outcome }) => outcome).map((line) => [`${line.function} ${line.key}`, line]));
  return [...latest.values()].some(({ outcome, attempt }) => outcome === "failed" && attempt + 1 >= MOST_IN_A_ROW);
}

export async function surviveApiFaults(cluster, stage, names, seed) {
  const [random, struck] = [randomFrom(seed), []];
  stage.proxy.intercept = (call) => {
    if (call.url.searchParams.has("limit") && names[0].includes("page")) call.url.searchParams.set("limit", "1");
    const name = names.find((candidate) => {
      const [applies, chance] = FAULTS[candidate];
      return applies(call) && struck.filter((item) => item === candidate).length < MOST_STRIKES && random() < chance;
    });
    if (!name || hasLongBackoff(cluster.log())) return call.forward();
    struck.push(name);
    return FAULTS[name][2](call);
  };
  await stage.survive();
  expect(struck.length).toBeGreaterThan(0);
}

/** Kills Sluice once the API server has stored its write number `fatal`, and starts it again. False if the run took fewer writes. */
export async function surviveKill(stage, fatal) {
  let [writes, restart] = [0, undefined];
  stage.proxy.intercept = (call) => {
    if (call.isWrite && ++writes === fatal) {
      return call.forward(() => {
        restart = stage.kill().then(stage.proxy.mend.bind(stage.proxy)).then(stage.start);
        return restart;
      });
    }
    return writes >= fatal ? call.reset() : call.forward();
  };
  await stage.survive();
  stage.proxy.mend();
  await restart;
  return restart !== undefined;
}
