import { useMemo, useRef, useState } from "preact/hooks";
import { asApiError, call, send } from "../../api/client";
import type { Schemas, SqlResult } from "../../api/types";
import { type Loaded, useApi } from "../../api/use-api";
import { bytes, count, counted, dollars, elapsed, span, splitName } from "../../format";
import { RowsGrid } from "../../parts/grid";
import { Empty, Failure } from "../../parts/states";
import type { PageProps } from "../props";
import { Editor } from "./editor";

const DRAFT = "podium-query";
const EXAMPLE = `SELECT table_name, count(*) AS runs, sum(rows_written) AS rows_written
FROM meta.runs
GROUP BY table_name
ORDER BY rows_written DESC`;

async function download(query: string) {
  const csv = await (await send("/v1/sql", { query, format: "csv" })).blob();
  // Without this mark, a spreadsheet may not take the file for UTF-8.
  const href = URL.createObjectURL(new Blob(["\uFEFF", csv], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "query.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Browser({ schemas }: { schemas: Schemas }) {
  return (
    <aside class="side" aria-label="Tables and their columns">
      {[...Map.groupBy(schemas, (table) => splitName(table.name)[0])].map(([layer, tables]) => (
        <div key={layer}>
          <h2 class="layer" data-layer={layer}>
            {layer}
          </h2>
          {tables.map(({ name, columns }) => (
            <details key={name}>
              <summary class="clip" title={name}>
                {splitName(name)[1]}
              </summary>
              {columns.map((column) => (
                <p key={column.name}>
                  <span class="clip">{column.name}</span>
                  <small class="clip">{column.type}</small>
                </p>
              ))}
            </details>
          ))}
        </div>
      ))}
    </aside>
  );
}

function Result({ result, onDownload }: { result: SqlResult; onDownload: () => void }) {
  const { values, truncated, seconds, stats } = result;
  const grid = useMemo(() => <RowsGrid label="Result" rows={result} />, [result]);
  return (
    <section class="card result" aria-label="Result">
      <header>
        <h2>{`${truncated ? "The first " : ""}${counted(values.length, "row")}`}</h2>
        <span class="muted" role="status">
          {elapsed(seconds)} · scanned {bytes(stats.bytes_scanned)} in {count(stats.files_scanned)}{" "}
          of {counted(stats.files_total, "file")} · {dollars(stats.cost_usd)} at $
          {stats.price_per_tb} per TB
        </span>
        <button type="button" onClick={onDownload}>
          Download CSV
        </button>
      </header>
      {values.length > 0 ? grid : <Empty title="No rows match" />}
    </section>
  );
}

export function SqlPage({ status, subject }: PageProps) {
  const schemas = useApi<Schemas>("/v1/schemas", { every: 60 });
  const start = useMemo(() => subject || (sessionStorage.getItem(DRAFT) ?? EXAMPLE), [subject]);
  const draft = useRef(start);
  const [answer, setAnswer] = useState<Loaded<SqlResult & { query: string }>>({});
  const [isBusy, setBusy] = useState(false);
  const limits = status.sql_limits;

  const attempt = async (work: () => Promise<typeof answer>, kept?: typeof answer.data) => {
    if (isBusy) return;
    setBusy(true);
    setAnswer(await work().catch((thrown) => ({ data: kept, error: asApiError(thrown) })));
    setBusy(false);
  };
  const run = () =>
    attempt(async () => {
      const query = draft.current;
      return { data: { ...(await call<SqlResult>("/v1/sql", { query })), query } };
    });
  const save = () =>
    attempt(async () => {
      await download(answer.data?.query ?? "");
      return { data: answer.data };
    }, answer.data);
  const onChange = (text: string) => {
    draft.current = text;
    sessionStorage.setItem(DRAFT, text);
  };

  return (
    <div class="with-side side-last">
      <h1 class="unseen">SQL</h1>
      <div class="stack" aria-busy={isBusy}>
        <section class="card query" aria-label="Editor">
          <Editor start={start} schemas={schemas.data} onChange={onChange} onRun={run} />
          <footer>
            <button type="button" class="primary" aria-disabled={isBusy} onClick={run}>
              {isBusy ? "Running…" : "Run"}
            </button>
            <kbd>{navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl"} + Enter</kbd>
            <span class="muted">
              Reads lake tables only, within {span(limits.seconds)}, {bytes(limits.memory_bytes)}{" "}
              and {counted(limits.rows, "row")}
            </span>
          </footer>
        </section>
        {answer.error && <Failure message={answer.error.message} />}
        {answer.data && <Result result={answer.data} onDownload={save} />}
        {!answer.data && !answer.error && (
          <Empty title="Run a query to see its rows">
            Tables and columns complete as you type. The dialect is DuckDB's.
          </Empty>
        )}
      </div>
      <Browser schemas={schemas.data ?? []} />
    </div>
  );
}
