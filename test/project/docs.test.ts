// Holds the manual against the code.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ADMISSION_PATH } from "../../functions/admission/index.ts";
import { createApp } from "../../functions/app.ts";
import { createReconcilers } from "../../functions/index.ts";
import { messageSchema } from "../../shared/queues/message.ts";
import { timerSchema } from "../../shared/queues/sqs/sqs-queue.ts";
import { readSettings, settingNames } from "../../shared/runtime/settings.ts";
import { unique } from "../../shared/util/collections.ts";
import { sluice } from "../support/command.ts";
import { commandsIn, PAGES, read } from "../support/manual.ts";

const defaults = readSettings({});

const section = (title) =>
  ["commands", "settings", "formats"]
    .map((page) => read(`docs/reference/${page}.md`))
    .join("")
    .split(/^## /m)
    .find((text) => text.startsWith(`${title}\n`));
const codeIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code);
const rowsOf = (title) => [...section(title).matchAll(/^\| (`.*) \|$/gm)].map(([, row]) => row.split(" | "));
const namesIn = (title) => rowsOf(title).flatMap(([first]) => codeIn(first));

test("the reference has each command with its flags, and no page uses any other", () => {
  const flagsIn = (text) => unique(text.match(/--[a-z][a-z-]+/g) ?? []).sort();
  const commands = [
    ...sluice(["--help"])
      .stdout.split("Commands:")[1]
      .split("Examples:")[0]
      .matchAll(/^ {2}([a-z-]+)/gm),
  ];
  const actual = commands
    .filter(([, name]) => name !== "help")
    .map(([, name]) => {
      const options = sluice([name, "--help"])
        .stdout.split("Options:")[1]
        .match(/^ {2}(-\w, )?--[a-z-]+/gm);
      return [name, flagsIn(options.join()).filter((flag) => flag !== "--help")];
    });
  const documented = rowsOf("All commands").map(([command, flags]) => [
    /sluice ([a-z-]+)/.exec(command)[1],
    flagsIn(flags),
  ]);
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(actual));

  const unknown = PAGES.flatMap(commandsIn).filter((line) => {
    const [, name, rest] = /(?:^|\| )(?:\w+=\S+ )*sluice ([a-z][a-z-]+)([^|]*)/.exec(line) ?? [];
    const [, flags] = actual.find(([one]) => one === name) ?? [];
    return name && (!flags || flagsIn(rest).some((flag) => ![...flags, "--kubeconfig", "--context"].includes(flag)));
  });
  expect(unknown).toEqual([]);
});

test("it has each setting, with its default", () => {
  expect(namesIn("All settings").sort()).toEqual(settingNames.toSorted());
  for (const [names, shown] of rowsOf("All settings")) {
    const values = codeIn(names).flatMap((name) => defaults[name] ?? []);
    expect(codeIn(shown), names).toEqual(expect.arrayContaining(values.map(String)));
  }
});

test("it has each route and function", () => {
  const routes = [...createApp({}).routes, { method: "POST", path: ADMISSION_PATH }];
  const served = routes.flatMap(({ method, path }) => (method === "ALL" ? [] : `${method} ${path}`));
  expect(namesIn("Routes").sort()).toEqual(unique(served).sort());
  expect(namesIn("Functions").sort()).toEqual(
    createReconcilers(defaults)
      .map(({ name }) => name)
      .sort(),
  );
});

test("it has each field of a message, and its example is one", () => {
  expect(namesIn("Messages").sort()).toEqual(Object.keys(timerSchema.shape).sort());
  const example = JSON.parse(/```json\n(.*?)```/s.exec(section("Messages"))[1]);
  expect(messageSchema.parse(example)).toEqual(example);
});

test("every link leads somewhere, and the README lists every page", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});
