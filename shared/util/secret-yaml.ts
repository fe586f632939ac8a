import { parseDocument } from "yaml";

/** An error gives only the position, since the parser's own message can quote the text, and so its credentials. */
export function parseSecretYaml(text: string, subject: string): unknown {
  const document = parseDocument(text, { merge: true, uniqueKeys: false });
  const [fault] = document.errors;
  if (fault) throw new Error(`${subject} is not valid YAML: ${fault.code} in line ${fault.linePos?.[0].line}`);
  return document.toJS() ?? {};
}
