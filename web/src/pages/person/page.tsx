import { route } from "../../api/client";
import type { Person, RecentPerson, Rows } from "../../api/types";
import { useApi } from "../../api/use-api";
import { count, counted, instant, text } from "../../format";
import { Card } from "../../parts/card";
import { type Column, Grid, RowsGrid, Value } from "../../parts/grid";
import { Empty, Wait } from "../../parts/states";
import { link } from "../../place";
import type { PageProps } from "../props";
import { ServedFeatures, ServedRanking } from "./served";

const personLink = (id: string) => (
  <a key={id} class="value" href={link("person", id)}>
    <bdi>{id}</bdi>
  </a>
);

const RECENT_COLUMNS: Column<RecentPerson>[] = [
  { title: "Person", cell: (person) => personLink(person.id) },
  { title: "Last seen (UTC)", cell: (person) => instant(person.last_seen) },
  { title: "Recent events", look: "number", cell: (person) => count(person.events) },
];

function RecentPeople() {
  return (
    <Card title="Recently active">
      <Wait for={useApi<RecentPerson[]>("/v1/people", { every: 30 })}>
        {(people) =>
          people.length > 0 ? (
            <Grid label="Recently active" columns={RECENT_COLUMNS} rows={people} />
          ) : (
            <Empty title="No one yet">
              People come from silver tables that have a <code>time</code>, and an{" "}
              <code>identity</code> or a <code>person</code>.
            </Empty>
          )
        }
      </Wait>
    </Card>
  );
}

function Devices({ devices, person_id }: Person) {
  const others = (users: string[]) => users.filter((user) => user !== person_id);
  const columns: Column<Person["devices"][number]>[] = [
    { title: "Anonymous id", cell: (device) => <Value of={device.anonymous_id} /> },
    { title: "Linked (UTC)", cell: (device) => instant(device.first_seen) },
    { title: "Last seen", cell: (device) => instant(device.last_seen) },
  ];
  if (devices.some((device) => others(device.users).length > 0)) {
    columns.push({ title: "Shared with", cell: (device) => others(device.users).map(personLink) });
  }
  return (
    <Card title="Linked devices">
      {devices.length > 0 ? (
        <Grid label="Linked devices" columns={columns} rows={devices} />
      ) : (
        <Empty title="None">A device is linked by an event that carries both ids.</Empty>
      )}
    </Card>
  );
}

/** Moves opaque ids and other long values behind what a person can read at a glance. */
function shortColumnsFirst(rows: Rows): Rows {
  const isLong = (index: number) => rows.values.some((row) => text(row[index]).length > 30);
  const order = [...rows.columns.keys()].sort((a, b) => Number(isLong(a)) - Number(isLong(b)));
  const reorder = <T,>(items: T[]) => order.map((index) => items[index] as T);
  return { ...rows, columns: reorder(rows.columns), values: rows.values.map(reorder) };
}

function Profile({ id, person }: { id: string; person: Person }) {
  const timelines = person.timelines.filter((timeline) => timeline.values.length > 0);
  const isDevice = person.user_id !== null && person.user_id !== id;
  return (
    <>
      <header class="heading">
        <h1>
          <bdi>{person.person_id}</bdi>
        </h1>
        {person.user_id === null && <span class="badge">Anonymous</span>}
        {isDevice && (
          <p class="muted">
            The latest user of the device <Value of={id} />
          </p>
        )}
      </header>
      <div class="pair">
        <Devices {...person} />
        {person.feature_groups.map((group) => (
          <ServedFeatures key={group} group={group} id={person.person_id} />
        ))}
      </div>
      {timelines.map((timeline) => (
        <Card
          key={timeline.table}
          title={`Timeline: ${timeline.table}`}
          note={`${timeline.truncated ? "The newest " : ""}${counted(timeline.values.length, "event")}`}
        >
          <RowsGrid label="Events" rows={shortColumnsFirst(timeline)} />
        </Card>
      ))}
      {timelines.length === 0 && (
        <Card title="Timeline">
          <Empty title="The lake has no events for this id">
            Ids must match exactly. A new event shows here after the next run.
          </Empty>
        </Card>
      )}
      {person.rankings.map((ranking) => (
        <ServedRanking key={ranking.name} {...ranking} person={person} />
      ))}
    </>
  );
}

function Lookup({ id }: { id: string }) {
  const found = useApi<Person>(route`/v1/people/${id}`, { every: 10 });
  return <Wait for={found}>{(person) => <Profile id={id} person={person} />}</Wait>;
}

function search(event: SubmitEvent) {
  event.preventDefault();
  const id = String(new FormData(event.target as HTMLFormElement).get("id"));
  location.hash = link("person", id.trim());
}

export function PersonPage({ subject }: PageProps) {
  return (
    <div class="stack">
      {!subject && <h1 class="unseen">Person</h1>}
      <form class="search" onSubmit={search}>
        <input
          key={subject}
          type="search"
          name="id"
          defaultValue={subject}
          placeholder="A user id or an anonymous id"
          aria-label="A user id or an anonymous id"
          autocomplete="off"
          spellcheck={false}
        />
        <button type="submit" class="primary">
          Look up
        </button>
      </form>
      {subject ? (
        <Lookup id={subject} />
      ) : (
        <div class="recent-people">
          <RecentPeople />
        </div>
      )}
    </div>
  );
}
