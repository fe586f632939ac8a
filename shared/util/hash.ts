import { hash, timingSafeEqual } from "node:crypto";

export function sha256(text: string): string {
  return hash("sha256", text);
}

/** Takes the same time wherever two secrets differ. */
export function sameSecret(left: string, right: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(left)), Buffer.from(sha256(right)));
}
