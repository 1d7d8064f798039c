import { useState } from "preact/hooks";
import { route } from "../../api/client";
import type { Quarantine, QuarantinedRecord, TableSummary } from "../../api/types";
import { useApi } from "../../api/use-api";
import { ago, count, counted, instant, span, splitName } from "../../format";
import { Card } from "../../parts/card";
import { type Column, Grid, Value } from "../../parts/grid";
import { Empty, Message, Wait } from "../../parts/states";
import { TableList } from "../../parts/table-list";
import { link } from "../../place";
import type { PageProps } from "../props";
import { ReasonsOverTime } from "./reasons";

function Records({ name, rule }: { name: string; rule: string }) {
  const path = rule
    ? route`/v1/quarantine/${name}/records/${rule}`
    : route`/v1/quarantine/${name}/records`;
  return (
    <Card
      title="Raw records"
      note={rule ? `The newest that broke ${rule}` : "The newest, as they came"}
    >
      <Wait for={useApi<QuarantinedRecord[]>(path)}>
        {(records) => (
          <ol class="records" tabIndex={0}>
            {records.map((record, index) => (
              <li key={index}>
                <span class="badge">{record.rule}</span> <Message text={record.reason} />
                <pre>{record.data}</pre>
                <small>
                  {instant(record.received_at)} · <bdi>{record.source}</bdi> at {record.offset}
                </small>
              </li>
            ))}
          </ol>
        )}
      </Wait>
    </Card>
  );
}

function NewFields({ new_fields }: Quarantine) {
  const columns: Column<(typeof new_fields)[number]>[] = [
    { title: "Field", cell: (field) => <Value of={field.path} /> },
    { title: "Looks like", cell: (field) => field.type },
  ];
  return (
    <Card title="New source fields" note="Kept in bronze, but read by no column">
      {new_fields.length > 0 ? (
        <Grid label="New source fields" columns={columns} rows={new_fields} />
      ) : (
        <Empty title="None">Every field that the source sends is read or ignored.</Empty>
      )}
    </Card>
  );
}

function Findings({ name, data, now }: { name: string; data: Quarantine; now: string }) {
  const [rule, setRule] = useState("");
  const choice = (each: string) => (
    <button
      type="button"
      aria-pressed={each === rule}
      onClick={() => setRule(each === rule ? "" : each)}
    >
      {each}
    </button>
  );
  const columns: Column<Quarantine["rules"][number]>[] = [
    { title: "Rule", cell: (each) => choice(each.rule) },
    { title: "Rows", look: "number", cell: (each) => count(each.rows) },
    { title: "Latest", cell: (each) => ago(each.last_seen, now) },
    { title: "For example", look: "prose", cell: (each) => <Message text={each.example} /> },
  ];
  return (
    <>
      <Card
        title="Reasons over time"
        note={`By arrival, up to ${data.counts.at(-1)?.start.slice(0, 10)} UTC; a bar is ${span(data.bucket_seconds)}`}
      >
        <ReasonsOverTime {...data} />
      </Card>
      <div class="pair narrow-last">
        <Card title="Rules" note="Choose one to see its records">
          <Grid label="Rules" columns={columns} rows={data.rules} />
        </Card>
        <NewFields {...data} />
      </div>
      <Records name={name} rule={rule} />
    </>
  );
}

function Detail({ table, now }: { table: string; now: string }) {
  const name = splitName(table)[1];
  const quarantine = useApi<Quarantine>(route`/v1/quarantine/${name}`, { every: 5 });
  return (
    <div class="stack">
      <header class="heading">
        <h1>{table}</h1>
        <p class="muted">
          {quarantine.data ? counted(quarantine.data.rows, "row") : "Rows"} kept out of{" "}
          <a href={link("tables", `silver.${name}`)}>silver.{name}</a>. Mend a rule, and the next
          run judges them again.
        </p>
      </header>
      <Wait for={quarantine}>
        {(data) =>
          data.rows > 0 ? (
            <Findings name={name} data={data} now={now} />
          ) : (
            <>
              <div class="card">
                <Empty title="Nothing is in quarantine">
                  Every row has passed this table's rules.
                </Empty>
              </div>
              <NewFields {...data} />
            </>
          )
        }
      </Wait>
    </div>
  );
}

export function QuarantinePage({ status, subject }: PageProps) {
  return (
    <Wait for={useApi<TableSummary[]>("/v1/tables", { every: 5 })}>
      {(all) => {
        const tables = all.filter((table) => table.name.startsWith("quarantine."));
        const table = subject || (tables.find((each) => each.rows) ?? tables[0])?.name;
        if (!table) {
          return (
            <Empty title="There is no quarantine yet">
              Each silver table with <code>columns</code> gets one when it first runs.
            </Empty>
          );
        }
        return (
          <div class="with-side">
            <TableList page="quarantine" tables={tables} chosen={table} />
            <Detail key={table} table={table} now={status.now} />
          </div>
        );
      }}
    </Wait>
  );
}
