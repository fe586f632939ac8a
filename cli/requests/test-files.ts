// Reads the files of `sluice test`.
import * as z from "zod";
import { formatField } from "../../shared/util/format.ts";
import { fieldAt } from "../../shared/util/json.ts";
import { didYouMean, likeliest } from "../../shared/util/spelling.ts";
import { readDocuments } from "../manifests/documents.ts";
import { unknownFields } from "../manifests/fields.ts";
import { readFiles } from "../manifests/files.ts";
import type { Findings } from "../manifests/findings.ts";
import { requestFields } from "./request.ts";

const names = z.array(z.union([z.string(), z.int().transform(String)]));

const expectation = z
  .strictObject({
    rule: z
      .string()
      .regex(/^[^/#]+\/[^/#]+(#.+)?$/, "expected namespace/route#rule, or null for no rule")
      .nullable(),
    limits: names,
    shadow: names,
    authenticated: z.boolean(),
    limited: z.boolean(),
    rate: z.strictObject({
      limit: z.int().min(0),
      window: z.string().regex(/^(\d+(h|m|s|ms))+$/, "expected a window such as 1m"),
    }),
    tier: z.string(),
  })
  .partial()
  .refine(
    (fields) => Object.keys(fields).length > 0,
    "checks nothing: give rule, limits, limited, authenticated, rate or tier",
  );

const gateway = z
  .string()
  .regex(/^[^/]+\/[^/]+$/, "expected namespace/name")
  .optional();
const path = z.string().regex(/^\/[^?#\s]*$/, "expected a path that starts with /, without a query");

const filter = z
  .strictObject({
    hosts: z.array(z.string().regex(/^(\*|(\*\.)?[\w.${}-]+)$/, "expected a hostname such as *.example.com")).min(1),
    path,
    pathPrefix: path,
    methods: z.array(requestFields.shape.method.unwrap()).min(1),
    headers: requestFields.shape.headers
      .unwrap()
      .transform((all) => Object.fromEntries(Object.entries(all).map(([name, value]) => [name, String(value)]))),
  })
  .partial();

const testCase = z
  .strictObject({
    name: z.string().min(1),
    request: requestFields.extend({ gateway }).optional(),
    requests: filter.extend({ except: z.array(filter).optional(), gateway, auth: requestFields.shape.auth }).optional(),
    expect: expectation,
  })
  .refine(({ request, requests }) => !request !== !requests, "give either request or requests");

const testFile = z.strictObject({ tests: z.array(testCase) });

export type RequestTest = z.infer<typeof testCase> & { file: string; line: number | undefined };

/** A mistake in a file is a finding. Kubernetes objects are skipped, since tests may lie beside the manifests. */
export async function readTests(paths: string[], findings: Findings): Promise<RequestTest[]> {
  return readDocuments(await readFiles(paths, findings), findings, true).flatMap(({ value, origin }) => {
    if (fieldAt(value, ["kind"]) && !fieldAt(value, ["tests"])) return [];
    const { data, error } = testFile.safeParse(value);
    for (const { field, unused } of error ? unknownFields(value, [testFile]) : []) {
      const meant = likeliest(String(field.at(-1)), unused);
      const text = meant
        ? didYouMean("there is no such key", meant)
        : `there is no such key. Others are ${unused.join(", ") || "not allowed here"}`;
      findings.at(origin, "error", `${formatField(field)}: ${text}`, field);
    }
    for (const { code, path, message } of error?.issues ?? []) {
      if (code !== "unrecognized_keys")
        findings.at(origin, "error", `${formatField(path) || "the document"}: ${message}`, path);
    }
    return (data?.tests ?? []).map((test, index) => ({
      ...test,
      file: origin.file,
      line: origin.lineOf(["tests", index]),
    }));
  });
}
