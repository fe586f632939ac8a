import { render, type VNode } from "preact";
import type { Overview } from "../overview.ts";
import type { Report } from "../report.ts";
import { useAddress } from "./address.ts";
import { Frame, type Page } from "./frame.tsx";
import { useLive } from "./live.ts";
import { Choices, Loading, Problem, Time } from "./parts.tsx";
import type { ViewProps } from "./view.ts";
import { Attention, attentionCount } from "./views/attention.tsx";
import { Changes } from "./views/changes.tsx";
import { Counters } from "./views/counters.tsx";
import { Exposure } from "./views/exposure.tsx";
import { Flags } from "./views/flags.tsx";
import { History } from "./views/history.tsx";
import { Keys } from "./views/keys.tsx";
import { Listeners } from "./views/listeners.tsx";
import { TrafficMap } from "./views/map.tsx";
import { Releases } from "./views/releases.tsx";
import { Request } from "./views/request.tsx";
import { Rules } from "./views/rules.tsx";
import "./styles.css";

type ViewPage = Page & { View(props: ViewProps): VNode; needsServer?: true };

const ATTENTION: ViewPage = {
  id: "attention",
  label: "Attention",
  lead: "What is wrong now, and what to do about it.",
  View: Attention,
};
const CHANGES: Page = { id: "changes", label: "Changes", lead: "What this change does to traffic and to releases." };

const PAGES: ViewPage[] = [
  ATTENTION,
  { id: "map", label: "Map", lead: "The gateways, their routes, and the policies on both.", View: TrafficMap },
  {
    id: "rules",
    label: "Rules",
    lead: "What each rule's requests meet, and which policy that comes from.",
    View: Rules,
  },
  {
    id: "request",
    label: "Request",
    lead: "Which rule serves a request, why the others lost, and what it meets.",
    View: Request,
  },
  {
    id: "exposure",
    label: "Exposure",
    lead: "What is open or unlimited, and which rules no request can reach.",
    View: Exposure,
  },
  {
    id: "counters",
    label: "Counters",
    lead: "Who is near or over which limit. The values are masked.",
    View: Counters,
    needsServer: true,
  },
  {
    id: "keys",
    label: "API keys",
    lead: "Whether a customer's key works, its tier, and what is left of its quotas.",
    View: Keys,
    needsServer: true,
  },
  { id: "releases", label: "Releases", lead: "Each version's checks, in the order in which they run.", View: Releases },
  {
    id: "history",
    label: "History",
    lead: "What has changed in limits, authentication and releases, and by whom.",
    View: History,
    needsServer: true,
  },
  {
    id: "listeners",
    label: "TLS and DNS",
    lead: "The certificate and the DNS record of each listener.",
    View: Listeners,
  },
  { id: "flags", label: "Flags", lead: "The feature flags, and where flagd reads them.", View: Flags },
];

function withCount(pages: Page[], overview: Overview | undefined): Page[] {
  return pages.map((page) => (page === ATTENTION && overview ? { ...page, count: attentionCount(overview) } : page));
}

function Console(): VNode {
  const { view, params } = useAddress();
  const { value: overview, error } = useLive<Overview>("api/overview");
  const page = PAGES.find(({ id }) => id === view) ?? ATTENTION;
  const source = overview && (
    <>
      <strong class={`dotted ${error ? "bad" : "good"}`}>{overview.source}</strong>
      <span>
        {overview.isCluster ? "Cluster" : "Files"}, read <Time iso={overview.readAt} />
      </span>
    </>
  );
  return (
    <Frame pages={withCount(PAGES, overview)} page={page} source={source}>
      {error && <Problem title={overview ? "This is out of date" : undefined}>{error}</Problem>}
      {overview ? <page.View overview={overview} params={params} /> : !error && <Loading />}
    </Frame>
  );
}

function PullRequest({ report }: { report: Report }): VNode {
  const { view, params } = useAddress();
  const { environments } = report;
  const change = environments[Number(params.environment ?? 0)];
  const overview = change?.[params.side === "before" ? "before" : "after"];
  const pages = change ? PAGES.filter(({ needsServer }) => !needsServer) : [];
  const page = pages.find(({ id }) => id === view);
  const tools = page && (
    <div class="tools">
      {environments.length > 1 && (
        <Choices
          name="environment"
          params={params}
          choices={environments.map(({ name }, index) => [`${index}`, name ?? "Others"])}
        />
      )}
      {page.View !== Request && (
        <Choices
          name="side"
          params={params}
          choices={[
            ["after", "After"],
            ["before", "Before"],
          ]}
        />
      )}
    </div>
  );
  return (
    <Frame
      pages={[CHANGES, ...withCount(pages, overview)]}
      page={page ?? CHANGES}
      source="The report of a change"
      tools={tools}
    >
      {page && overview ? (
        <page.View overview={overview} params={params} change={change} />
      ) : (
        <Changes report={report} params={params} />
      )}
    </Frame>
  );
}

const embedded = document.getElementById("data")?.textContent;
render(
  embedded ? <PullRequest report={JSON.parse(embedded)} /> : <Console />,
  document.body.appendChild(document.createElement("div")),
);
