/** The key of the entry for a policy's top-level `when`, which guards every other entry of the effective policy. */
export const WHEN = "when";
