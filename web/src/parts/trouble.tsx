import type { Check, Lineage, LiveTable } from "../api/types";
import { count, sentence } from "../format";
import { link } from "../place";
import { Grid, Value } from "./grid";
import { HealthBadge, toneOf } from "./health";
import { Message } from "./states";

const CONSEQUENCES: Partial<Record<LiveTable["health"], string>> = {
  blocked: "It keeps its last good version, as does everything made from it.",
  failed: "It keeps its last good version, and is tried again at each run.",
  held: "It was rolled back, and stays so until `podium run --resume`.",
};

function FailedCheck({ check, sql }: { check: Check; sql?: string }) {
  const columns = Object.keys(check.samples[0] ?? {}).map((name) => ({
    title: name,
    cell: (row: Record<string, unknown>) => <Value of={row[name]} />,
  }));
  const isSample = check.samples.length > 0 && check.samples.length < check.failing_rows;
  return (
    <>
      <p>
        Check <strong>{check.name}</strong> {sql && <code>{sql}</code>}:{" "}
        <Message text={check.detail ?? "it failed"} />.
        {isSample && ` Here are ${count(check.samples.length)}.`}
      </p>
      {columns.length > 0 && <Grid label="Failing rows" columns={columns} rows={check.samples} />}
    </>
  );
}

/** Why a table is not healthy: its failed checks with their rows, or its errors. */
export function Trouble({ table, lineage }: { table: LiveTable; lineage?: Lineage }) {
  const run = table.last_run;
  if (!run) return null;
  const checks = run.checks.filter((check) => check.status !== "passed");
  const declared = lineage?.nodes.find((node) => node.name === table.name)?.checks;
  const isExplained = table.health === "blocked" && checks.length > 0;
  const failure = run.error && !isExplained ? [run.error] : [];
  const errors = [...failure, ...run.problems, ...run.outages];
  const remarks = [
    ...errors.map(({ message, hint }) => (hint ? `${message}; ${hint}` : message)),
    ...(run.stale ? [run.stale] : []),
    ...(table.health === "skipped" && run.reason ? [run.reason] : []),
  ];
  return (
    <section
      class="card trouble"
      data-tone={toneOf(table.health)}
      aria-label={`Trouble in ${table.name}`}
    >
      <header>
        <HealthBadge health={table.health} />
        <h2>
          <a href={link("tables", table.name)}>{table.name}</a>
        </h2>
        <span class="muted">
          <Message text={CONSEQUENCES[table.health] ?? ""} />
        </span>
      </header>
      {remarks.map((remark) => (
        <p key={remark}>
          <Message text={sentence(remark)} />
        </p>
      ))}
      {checks.map((check) => (
        <FailedCheck
          key={check.name}
          check={check}
          sql={declared?.find((each) => each.name === check.name)?.sql}
        />
      ))}
    </section>
  );
}
