// The view and its settings are in the address's fragment, so each has a link, also in a file.
import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;
type Address = { view: string; params: Params };

/** These choose the side of a pull request, and stay from one view to the next. */
const LASTING = ["side", "environment"];

function current(): Address {
  const [, view = "", query] = /^#\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function queryOf(params: Params): string {
  return new URLSearchParams(
    Object.entries(params).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  ).toString();
}

export function linkTo(view: string, params: Params = {}): string {
  const lasting = Object.entries(current().params).filter(([key]) => LASTING.includes(key));
  const query = queryOf({ ...Object.fromEntries(lasting), ...params });
  return `#/${view}${query && `?${query}`}`;
}

/** The present view with other settings, on its first page. */
export function linkWith(changed: Params): string {
  const { view, params } = current();
  return linkTo(view, { ...params, page: undefined, ...changed });
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    const follow = (): void => setAddress(current());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return address;
}
