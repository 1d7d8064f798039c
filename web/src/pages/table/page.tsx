import { route } from "../../api/client";
import type { Lineage, LiveTable, Rows, TableDescription, TableSummary } from "../../api/types";
import { useApi } from "../../api/use-api";
import { quoteName, splitName } from "../../format";
import { Card } from "../../parts/card";
import { type Column, Grid, RowsGrid } from "../../parts/grid";
import { HealthBadge, isTroubled } from "../../parts/health";
import { Empty, Wait } from "../../parts/states";
import { TableList } from "../../parts/table-list";
import { Trouble } from "../../parts/trouble";
import { link } from "../../place";
import type { PageProps } from "../props";
import { Snapshots } from "./snapshots";
import { FilePlots, Upkeep } from "./storage";

function Schema({ columns }: TableDescription) {
  const shown: Column<(typeof columns)[number]>[] = [
    { title: "Column", look: "code", cell: (column) => column.name },
    { title: "Type", cell: (column) => column.type },
  ];
  if (columns.some((column) => column.description)) {
    shown.push({ title: "Description", look: "prose", cell: (column) => column.description });
  }
  return (
    <Card title="Schema">
      <Grid label="Schema" columns={shown} rows={columns} />
    </Card>
  );
}

function Sample({ name }: { name: string }) {
  const sample = useApi<Rows>(route`/v1/tables/${name}/sample`, { every: 60 });
  return (
    <Card title="Sample rows">
      <Wait for={sample}>
        {(rows) =>
          rows.values.length > 0 ? (
            <RowsGrid label="Sample rows" rows={rows} />
          ) : (
            <Empty title="The table has no rows" />
          )
        }
      </Wait>
    </Card>
  );
}

function TableTrouble({ live }: { live: LiveTable }) {
  return <Trouble table={live} lineage={useApi<Lineage>("/v1/lineage", { every: 60 }).data} />;
}

function Detail({ name, status }: { name: string; status: PageProps["status"] }) {
  const described = useApi<TableDescription>(route`/v1/tables/${name}`, { every: 5 });
  const live = status.tables.find((table) => table.name === name);
  const query = `SELECT *\nFROM ${splitName(name).map(quoteName).join(".")}\nLIMIT 100`;
  return (
    <div class="stack">
      <header class="heading">
        <h1>{name}</h1>
        {live && <HealthBadge health={live.health} />}
        <a class="button" href={link("sql", query)}>
          Query
        </a>
        {described.data && (
          <p class="muted">
            {described.data.kind === "view" && "A view, which stores nothing · "}
            {described.data.description && `${described.data.description} · `}
            {described.data.owner ? `Owned by ${described.data.owner}` : "No owner is set"}
          </p>
        )}
      </header>
      {live && isTroubled(live.health) && <TableTrouble live={live} />}
      <Wait for={described}>
        {(table) =>
          table.kind === "view" ? (
            <>
              <Schema {...table} />
              <Sample name={name} />
            </>
          ) : (
            <>
              <Upkeep table={table} now={status.now} />
              <FilePlots table={table} />
              <div
                class={
                  table.columns.some((each) => each.description) ? "pair" : "pair narrow-first"
                }
              >
                <Schema {...table} />
                <Snapshots name={name} />
              </div>
              <Sample name={name} />
              <p class="muted">
                Stored as Iceberg at <code>{table.location}</code>
              </p>
            </>
          )
        }
      </Wait>
    </div>
  );
}

export function TablePage({ status, subject }: PageProps) {
  return (
    <Wait for={useApi<TableSummary[]>("/v1/tables", { every: 5 })}>
      {(tables) => {
        const name = subject || tables[0]?.name;
        if (!name)
          return <Empty title="The lake has no tables yet">The first run makes them.</Empty>;
        return (
          <div class="with-side">
            <TableList page="tables" tables={tables} chosen={name} />
            <Detail key={name} name={name} status={status} />
          </div>
        );
      }}
    </Wait>
  );
}
