import type { Lineage, Status, TableSummary } from "../../api/types";
import { useApi } from "../../api/use-api";
import { bytes, compact, counted, rate, span } from "../../format";
import { Card, Tile } from "../../parts/card";
import { Sparkline } from "../../parts/chart";
import { gravity, isTroubled, toneOf, wordFor, worst } from "../../parts/health";
import { Empty, Failure, Wait } from "../../parts/states";
import { Trouble } from "../../parts/trouble";
import type { PageProps } from "../props";
import { Graph } from "./graph";
import { Runs } from "./runs";

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function Overview({ status, tables }: { status: Status; tables?: TableSummary[] }) {
  const health = status.problem ? "failed" : worst(status.tables.map((table) => table.health));
  const healthy = status.tables.filter((table) => table.health === "ok").length;
  const events = sum(status.tables.map((table) => table.events_per_second ?? 0));
  const lag = Math.max(0, ...status.tables.map((table) => table.lag_seconds));
  const rows = sum(tables?.map((table) => table.rows ?? 0) ?? []);
  return (
    <div class="tiles">
      <Tile
        title="Pipeline"
        note={`${healthy} of ${counted(status.tables.length, "table")} healthy`}
      >
        <span data-tone={toneOf(health)}>
          <i class="dot" /> {wordFor(health)}
        </span>
      </Tile>
      <Tile title="Events per second" note="HTTP and Kafka, with the last 2 minutes">
        {rate(events)}
        <Sparkline values={status.events_per_second} label="Events per second" />
      </Tile>
      <Tile title="Longest lag" note={`The pipeline runs every ${span(status.interval_seconds)}`}>
        {span(lag)}
      </Tile>
      <Tile title="Stored" note={tables && `${compact(rows)} rows, in all layers`}>
        {tables ? bytes(sum(tables.map((table) => table.bytes))) : "…"}
      </Tile>
    </div>
  );
}

export function PipelinePage({ status }: PageProps) {
  const lineage = useApi<Lineage>("/v1/lineage", { every: 30 });
  const tables = useApi<TableSummary[]>("/v1/tables", { every: 3 });
  const causes = status.tables.filter(({ health }) => isTroubled(health) && health !== "skipped");
  causes.sort((left, right) => gravity(right.health) - gravity(left.health));
  return (
    <div class="stack">
      <h1 class="unseen">Pipeline</h1>
      <Overview status={status} tables={tables.data} />
      {status.problem && <Failure {...status.problem} />}
      {tables.error && tables.error.status !== 0 && <Failure message={tables.error.message} />}
      {causes.map((table) => (
        <Trouble key={table.name} table={table} lineage={lineage.data} />
      ))}
      <Card title="Lineage" note="Each table's rows, write rate, lag and last change">
        <Wait for={lineage}>
          {(data) =>
            data.nodes.length > 0 ? (
              <Graph lineage={data} status={status} tables={tables.data ?? []} />
            ) : (
              <Empty title="The project has no tables">
                Add a source under <code>bronze</code> in podium.yaml.
              </Empty>
            )
          }
        </Wait>
      </Card>
      <Runs />
    </div>
  );
}
