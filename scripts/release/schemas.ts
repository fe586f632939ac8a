// Writes a JSON schema for each kind into a folder, as GROUP/KIND_VERSION.json. Editors and kubeconform read that layout.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { definitions } from "../../shared/api/crds.ts";
import { groupOf } from "../../shared/api/kinds.ts";
import { fieldAt } from "../../shared/util/json.ts";

const folder = z.string().parse(process.argv[2]);

for (const { kind, description, spec, olderVersions = [] } of definitions) {
  const group = groupOf(kind);
  mkdirSync(join(folder, group), { recursive: true });
  for (const version of [kind.apiVersion.slice(group.length + 1), ...olderVersions]) {
    const manifest = z.looseObject({
      apiVersion: z.literal(`${group}/${version}`),
      kind: z.literal(kind.kind),
      metadata: z.looseObject({}),
      spec: spec.optional(),
    });
    const schema = z.toJSONSchema(manifest.describe(description), {
      target: "draft-7",
      io: "input",
      unrepresentable: "any",
      // The API server drops an unknown field without a word, so an editor should mark it.
      override({ jsonSchema }) {
        if (jsonSchema.properties && !fieldAt(jsonSchema, ["x-kubernetes-preserve-unknown-fields"]))
          jsonSchema.additionalProperties ??= false;
      },
    });
    writeFileSync(join(folder, group, `${kind.kind.toLowerCase()}_${version}.json`), JSON.stringify(schema, null, 2));
  }
}
