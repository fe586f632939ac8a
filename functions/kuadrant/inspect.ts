// What the commands may use of this function.
export { unusedFields } from "./unused-fields.ts";
