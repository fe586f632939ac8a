import type { KubeObject } from "../../shared/api/object.ts";
import type { NewEvent, Write } from "../../shared/kube/writes.ts";
import { nextPoll } from "../../shared/util/backoff.ts";
import type { World } from "./world.ts";

const POLL_MS = { shortest: 250, longest: 15_000 };

/** A write to make, something to say, or a time to run again. */
export type Step = Write | NewEvent | Date;

/** Its writes must not depend on each other: they are made in any order, and a pass may be cut off between them. */
export type Stage = (world: World) => Step[];

export function warn(about: KubeObject, reason: string, message: string): NewEvent {
  return { about, type: "Warning", reason, message };
}

export function inform(about: KubeObject, reason: string, message: string): NewEvent {
  return { about, type: "Normal", reason, message };
}

export function poll({ now }: World, since: string | undefined): Date {
  return nextPoll(now, since ? now.getTime() - Date.parse(since) : 0, POLL_MS);
}

/** For a definition, or its code, which may turn up in another namespace. */
export function awaitDefinition(world: World, waiting: KubeObject, problem: string): Step[] {
  return [warn(waiting, "DefinitionUnavailable", problem), poll(world, waiting.metadata.creationTimestamp)];
}
