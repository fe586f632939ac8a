import { sha256 } from "../util/hash.ts";

export const LONGEST_NAME = 253;
export const API_SERVER_SERVICE = "kubernetes";
const HASH_DIGITS = 8;

export function isNamespaceName(name: string): boolean {
  return /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name);
}

export function isObjectName(name: string): boolean {
  return name.length <= LONGEST_NAME && name.split(".").every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
}

/** Appends the suffix, and shortens the name if the result would be too long. */
export function withSuffix(name: string, suffix: string, longest = LONGEST_NAME): string {
  return name.slice(0, longest - suffix.length).replace(/[.-]+$/, "") + suffix;
}

/** A valid object name that resembles `text`, with a hash of `identity` to make it unique. */
export function hashedName(text: string, identity = text): string {
  const words = text.slice(0, LONGEST_NAME).match(/[a-z0-9]+(\.[a-z0-9]+)*/g) ?? ["x"];
  return withSuffix(words.join("-"), `-${sha256(identity).slice(0, HASH_DIGITS)}`);
}
