// What surrounds every view: the navigation, the heading, and the keys and the theme.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { linkTo } from "./address.ts";

export interface Page {
  id: string;
  label: string;
  /** The question that it answers. */
  lead: string;
  /** How many things on it need attention. */
  count?: number;
}

type Props = {
  pages: Page[];
  page: Page;
  source: ComponentChildren;
  tools?: ComponentChildren;
  children: ComponentChildren;
};

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== "/" || document.activeElement?.matches("input, textarea, select")) return;
  event.preventDefault();
  document.querySelector<HTMLElement>("main input")?.focus();
}

export function Frame({ pages, page, source, tools, children }: Props): VNode {
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);
  useEffect(() => {
    document.title = `${page.label} · Sluice`;
    // The keyboard goes on in the new view, and not in the navigation.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page.label]);
  return (
    <>
      <aside>
        <div class="brand">
          <svg viewBox="0 0 24 24" aria-hidden="true">
            <path d="M2 7q2.5-3 5 0t5 0M2 12q2.5-3 5 0t5 0 5 0 5 0M2 17q2.5-3 5 0t5 0M15 3v5M15 16v5" />
          </svg>
          Sluice
          <button type="button" onClick={switchTheme} aria-label="Switch between light and dark">
            ◐
          </button>
        </div>
        <nav aria-label="views">
          {pages.map(({ id, label, count }) => (
            <a key={id} href={linkTo(id)} aria-current={id === page.id && "page"}>
              {label} {count ? <span class="badge bad">{count}</span> : null}
            </a>
          ))}
        </nav>
        <div class="source">{source}</div>
      </aside>
      <main ref={main} tabIndex={-1}>
        <header class="spread">
          <div>
            <h1>{page.label}</h1>
            <p class="quiet">{page.lead}</p>
          </div>
          {tools}
        </header>
        {children}
      </main>
    </>
  );
}
