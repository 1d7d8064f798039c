import type { ComponentType } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { token } from "./api/client";
import type { Status } from "./api/types";
import { noteLakeVersion, useApi } from "./api/use-api";
import { PersonPage } from "./pages/person/page";
import { PipelinePage } from "./pages/pipeline/page";
import type { PageProps } from "./pages/props";
import { QuarantinePage } from "./pages/quarantine/page";
import { SignIn, signOut } from "./pages/sign-in";
import { SqlPage } from "./pages/sql/page";
import { TablePage } from "./pages/table/page";
import { Empty, Wait } from "./parts/states";
import { link, type Page, usePlace } from "./place";
import { chooseTheme, useTheme } from "./theme";

const PAGES: { page: Page; title: string; View: ComponentType<PageProps> }[] = [
  { page: "pipeline", title: "Pipeline", View: PipelinePage },
  { page: "tables", title: "Tables", View: TablePage },
  { page: "quarantine", title: "Quarantine", View: QuarantinePage },
  { page: "person", title: "Person", View: PersonPage },
  { page: "sql", title: "SQL", View: SqlPage },
];

/** A digit opens that page, and `/` goes to the page's search box. */
function onShortcut(event: KeyboardEvent) {
  const target = event.composedPath()[0] as HTMLElement;
  const isTyping = target.isContentEditable || target.matches?.("input, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const chosen = PAGES[Number(event.key) - 1];
  const search = event.key === "/" && document.querySelector<HTMLElement>("[type=search]");
  if (chosen) location.hash = link(chosen.page);
  else if (search) search.focus();
  else return;
  event.preventDefault();
}

function Header({ page, status, isLive }: { page: string; status?: Status; isLive: boolean }) {
  const other = useTheme() === "dark" ? "light" : "dark";
  return (
    <header class="top">
      <span class="brand">
        <svg viewBox="0 0 18 18" aria-hidden="true">
          <path class="silver" d="M0 7h5v10H0z" />
          <path class="gold" d="M6.5 1h5v16h-5z" />
          <path class="bronze" d="M13 11h5v6h-5z" />
        </svg>
        Podium
      </span>
      <nav aria-label="Pages">
        {PAGES.map((each, index) => (
          <a
            key={each.page}
            href={link(each.page)}
            aria-current={each.page === page ? "page" : undefined}
            aria-keyshortcuts={String(index + 1)}
            title={`Press ${index + 1}`}
          >
            {each.title}
          </a>
        ))}
      </nav>
      {status?.read_only && <span class="badge">Read-only: runs are another server's</span>}
      {status?.demo && <span class="badge">Demo traffic</span>}
      {status && (
        <span class="project" data-tone={isLive ? "good" : "bad"}>
          <i class="dot" /> {status.project}
        </span>
      )}
      <button type="button" class="quiet" onClick={() => chooseTheme(other)}>
        {other === "dark" ? "Dark" : "Light"} theme
      </button>
      {token.get() !== null && (
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      )}
    </header>
  );
}

export function App() {
  const { page, subject } = usePlace();
  const status = useApi<Status>("/v1/status", { every: 1, live: true });
  const main = useRef<HTMLElement>(null);
  const shown = PAGES.find((each) => each.page === page);
  if (status.data) noteLakeVersion(`${status.data.started_at} ${status.data.changes}`);

  useEffect(() => {
    addEventListener("keydown", onShortcut);
    return () => removeEventListener("keydown", onShortcut);
  }, []);
  useEffect(() => {
    document.title = `${shown?.title ?? "Not found"} · Podium`;
    scrollTo(0, 0);
  }, [shown]);

  if (status.error?.status === 401) return <SignIn />;
  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Header page={page} status={status.data} isLive={!status.error} />
      <main ref={main} tabIndex={-1}>
        <Wait for={status}>
          {(data) =>
            shown ? (
              <shown.View status={data} subject={subject} />
            ) : (
              <Empty title="There is no such page">Choose one above.</Empty>
            )
          }
        </Wait>
      </main>
    </>
  );
}
