import * as z from "zod";

export const textMap = z.record(z.string(), z.string()).optional();
export const names = z.array(z.string()).optional();
export const time = z.string().meta({ format: "date-time" }).optional();

/** Pending, Progressing, Succeeded, Failed, Warning, Deprecated or Unknown. */
export const state = z.string().default("Pending");

/** The pattern of Keptn's CRDs, which also accepts some text that is no duration. */
export const duration = z.string().regex(/^0|[0-9](ns|us|µs|ms|s|m|h)$/, "must be a duration such as 5m");

/** The versions before `v1` that Keptn serves of most kinds. */
export const OLDER_VERSIONS = ["v1alpha1", "v1alpha2", "v1alpha3", "v1beta1"];

/** Some kinds have a status that nothing writes. */
export const unusedStatus = z.string();
