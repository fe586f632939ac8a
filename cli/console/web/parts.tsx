// The pieces that the views are made of.
import type { ComponentChildren, JSX, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Part } from "../overview.ts";
import { linkTo, linkWith, type Params } from "./address.ts";
import type { Live } from "./live.ts";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";
type Children = { children?: ComponentChildren };

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

export function sentence(text: string): string {
  return /^[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
}

export function age(seconds: number): string {
  if (seconds < 120) return `${Math.max(0, Math.round(seconds))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** Whether each word of a search is somewhere in these texts. */
export function isFound(search: string | undefined, texts: (string | undefined)[]): boolean {
  const whole = texts.join(" ").toLowerCase();
  return (search ?? "")
    .toLowerCase()
    .split(/\s+/)
    .every((word) => whole.includes(word));
}

export function Badge({ tone = "plain", children }: { tone?: Tone } & Children): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A printed reference, such as `HTTPRoute shop/toys`. Routes, gateways and policies lead to their rules. */
export function Name({ of: id }: { of: string }): VNode {
  const [, kind, name] = /^([A-Z]\w+) (\S+)$/.exec(id) ?? [];
  if (!kind) return <span class="name">{id}</span>;
  const text = (
    <>
      <span class="kind">{kind}</span> {name}
    </>
  );
  return /^(\w+Route|Gateway|(Auth|\w*RateLimit|Plan|OIDC)Policy)$/.test(kind) ? (
    <a class="name" href={linkTo("rules", { of: id })}>
      {text}
    </a>
  ) : (
    <span class="name">{text}</span>
  );
}

export function Card({
  title,
  aside,
  tone,
  children,
}: { title: ComponentChildren; aside?: ComponentChildren; tone?: Tone } & Children): VNode {
  return (
    <section class={`card ${tone ?? ""}`}>
      <header>
        <h2>{title}</h2>
        <div class="badges">{aside}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string } & Children): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ title = "This could not be read", children }: { title?: string } & Children): VNode {
  return (
    <div class="problem" role="alert">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Loading(): VNode {
  return (
    <output class="empty loading">
      <span class="spinner" /> Reading…
    </output>
  );
}

export function Readable<Value>({ part, children }: { part: Part<Value>; children(value: Value): VNode }): VNode {
  return part.value === undefined ? <Problem>{part.problem}</Problem> : children(part.value);
}

export function Answered<Value>({
  live,
  children,
}: {
  live: Live<Value>;
  children(value: Value): ComponentChildren;
}): VNode {
  return (
    <>
      {live.error && <Problem title="There is no answer">{live.error}</Problem>}
      {live.value === undefined ? !live.error && <Loading /> : children(live.value)}
    </>
  );
}

export function Search({ params, label }: { params: Params; label: string }): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={`${label}  ( / )`}
      value={params.q ?? ""}
      onInput={({ currentTarget }) => location.replace(linkWith({ q: currentTarget.value }))}
    />
  );
}

/** Links that each set one parameter. The first is chosen while it is unset. */
export function Choices({
  name,
  params,
  choices,
}: {
  name: string;
  params: Params;
  choices: [value: string, label: ComponentChildren][];
}): VNode {
  const chosen = params[name] ?? choices[0]?.[0];
  return (
    <nav class="choices" aria-label={name}>
      {choices.map(([value, label], index) => (
        <a key={value} href={linkWith({ [name]: index === 0 ? undefined : value })} aria-current={value === chosen}>
          {label}
        </a>
      ))}
    </nav>
  );
}

export function Paged<Item>({
  items,
  size,
  params,
  children,
}: {
  items: Item[];
  size: number;
  params: Params;
  children(shown: Item[]): ComponentChildren;
}): VNode {
  if (items.length === 0) return <Empty title="Nothing matches">Try fewer words, or another filter.</Empty>;
  const pages = Math.ceil(items.length / size);
  const page = Math.min(pages, Math.max(1, Number.parseInt(params.page ?? "", 10) || 1));
  const from = (page - 1) * size;
  return (
    <>
      {children(items.slice(from, from + size))}
      {pages > 1 && (
        <nav class="pager" aria-label="pages">
          {page > 1 && <a href={linkWith({ page: `${page - 1}` })}>Previous</a>}
          <span>
            {from + 1} to {Math.min(from + size, items.length)} of {items.length.toLocaleString("en")}
          </span>
          {page < pages && <a href={linkWith({ page: `${page + 1}` })}>Next</a>}
        </nav>
      )}
    </>
  );
}

/** A sentence that may end in a command, which can be copied. */
export function Advice({ text }: { text: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  const [, words, command] = /^(.*?)((?:sluice|kubectl) .*)?$/s.exec(text) ?? [];
  return (
    <div class="advice">
      {words && <span>{words}</span>}
      {command && (
        <span class="command">
          <code>{command}</code>
          <button
            type="button"
            onClick={() => navigator.clipboard.writeText(command).then(() => setCopied(true))}
            onBlur={() => setCopied(false)}
          >
            {isCopied ? "Copied" : "Copy"}
          </button>
        </span>
      )}
    </div>
  );
}

export function Time({ iso }: { iso: string }): VNode {
  const format = {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hour12: false,
  } as const;
  return (
    <time dateTime={iso} title={iso}>
      {new Date(iso).toLocaleString("en", format)}
    </time>
  );
}

export function Meter({ used, max, tone }: { used: number; max: number; tone: Tone }): VNode {
  return (
    <progress class={tone} value={Math.min(used, max)} max={Math.max(1, max)} aria-label={`${used} of ${max} used`} />
  );
}

/** Its fields become the parameters of the address. */
export function Form({ children, onSubmit }: { onSubmit?(fields: Params): void } & Children): VNode {
  const submit: JSX.IntrinsicElements["form"]["onSubmit"] = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(
      Array.from(new FormData(event.currentTarget), ([key, value]) => [key, String(value)]),
    );
    if (onSubmit) onSubmit(fields);
    else location.assign(linkWith(fields));
  };
  return (
    <form class="card form" onSubmit={submit}>
      {children}
    </form>
  );
}
