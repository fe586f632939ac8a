import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";

/** Brotli, in base64. Node's deflate would give other bytes on another processor. */
export function compress(text: string): string {
  return brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } }).toString("base64");
}

/** Undefined if it is damaged, or comes to more than `mostBytes`. */
export function decompress(packed: string, mostBytes: number): string | undefined {
  try {
    return brotliDecompressSync(Buffer.from(packed, "base64"), { maxOutputLength: mostBytes }).toString();
  } catch {
    return undefined;
  }
}
