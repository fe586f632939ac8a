// What the commands may use of this function.

export { isKuadrantsPolicy } from "./network-policies.ts";
export { unusedFields } from "./unused-fields.ts";
