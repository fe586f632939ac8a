// The client library sends a kubeconfig's `as`, but not the uid, the groups and the extra fields that go with it.
import * as z from "zod";
import type { JsonRecord } from "../../util/json.ts";

const userSchema = z.object({
  "as-uid": z.string().nullish(),
  "as-groups": z.array(z.string()).nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
});

export function impersonationHeaders(user: JsonRecord): Record<string, string | string[]> {
  const { "as-uid": uid, "as-groups": groups, "as-user-extra": extra } = userSchema.parse(user);
  const extras = Object.entries(extra ?? {}).map(([name, values]) => [
    `Impersonate-Extra-${encodeURIComponent(name)}`,
    values,
  ]);
  return {
    ...(uid && { "Impersonate-Uid": uid }),
    ...(groups && { "Impersonate-Group": groups }),
    ...Object.fromEntries(extras),
  };
}
