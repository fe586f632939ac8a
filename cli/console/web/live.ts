import { useEffect, useState } from "preact/hooks";

/** After a failure, the last value stays beside the error. */
export type Live<Value> = { value?: Value; error?: string };

const PAUSE_MS = 1500;

/** Asks the console's server again and again, while the page is visible. Without a `url` it asks nothing. */
export function useLive<Value>(url: string | undefined, pauseMs = PAUSE_MS): Live<Value> {
  const [live, setLive] = useState<Live<Value> & { url?: string }>({});
  useEffect(() => {
    const stopped = new AbortController();
    let version = "";
    const ask = async (from: string): Promise<void> => {
      const response = await fetch(from, { signal: stopped.signal, headers: { "if-none-match": version } }).catch(
        () => {
          throw new Error("The console's server does not answer. Is sluice ui still running?");
        },
      );
      if (response.status === 304) return setLive((last) => (last.error ? { url, value: last.value } : last));
      if (!response.ok) throw new Error(await response.text());
      setLive({ url, value: await response.json() });
      version = response.headers.get("etag") ?? "";
    };
    const fail = ({ message: error }: Error): void => {
      if (!stopped.signal.aborted)
        setLive((last) => ({ url, value: last.url === url ? last.value : undefined, error }));
    };
    (async () => {
      for (let isFirst = true; url && !stopped.signal.aborted; isFirst = false) {
        if (isFirst || !document.hidden) await ask(url).catch(fail);
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    })();
    return () => stopped.abort();
  }, [url, pauseMs]);
  return live.url === url ? live : {};
}
