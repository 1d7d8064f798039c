// What the routes answer, as far as the console reads it. /openapi.json is the reference.

export interface Rows {
  columns: { name: string; type: string; is_number: boolean }[];
  values: unknown[][];
  truncated: boolean;
}

export interface Problem {
  message: string;
  hint: string | null;
}

export interface Check {
  name: string;
  status: "passed" | "warned" | "failed" | "accepted";
  failing_rows: number;
  detail: string | null;
  samples: Record<string, unknown>[];
}

export type Health =
  "ok" | "waiting" | "warned" | "stale" | "held" | "skipped" | "blocked" | "failed";

export interface LiveTable {
  name: string;
  health: Health;
  rows_per_second: number;
  events_per_second: number | null;
  lag_seconds: number;
  last_run: {
    reason: string | null;
    checks: Check[];
    stale: string | null;
    problems: Problem[];
    outages: Problem[];
    error: Problem | null;
  } | null;
}

export interface Status {
  project: string;
  demo: boolean;
  read_only: boolean;
  now: string;
  started_at: string;
  interval_seconds: number;
  changes: number;
  problem: Problem | null;
  events_per_second: number[];
  tables: LiveTable[];
  sql_limits: { seconds: number; memory_bytes: number; rows: number };
}

export interface Lineage {
  nodes: {
    name: string;
    kind: string;
    upstream: string[];
    sources: { kind: string; name: string }[];
    checks: { name: string; sql: string }[];
  }[];
  rankings: { name: string; score: string; upstream: string[] }[];
}

export interface TableSummary {
  name: string;
  kind: "table" | "view";
  rows: number | null;
  bytes: number;
  data_files: number;
  delete_files: number;
  location: string | null;
  updated_at: string | null;
}

export interface TableDescription extends TableSummary {
  description: string | null;
  owner: string | null;
  partition: string[];
  columns: { name: string; type: string; description: string | null }[];
}

export interface Snapshot {
  snapshot_id: unknown;
  committed_at: string;
  operation: string;
  rows_added: number;
  rows_removed: number;
  undone: boolean;
  reason: string | null;
}

export interface Files {
  sizes: { below_bytes: number | null; files: number }[];
  partitions: { partition: string; files: number; bytes: number; rows: number }[];
  partitions_total: number;
}

export interface HealthReport {
  tables: {
    name: string;
    score: number;
    age_seconds: number | null;
    stored_bytes: number;
    monthly_cost_usd: number;
    findings: { breaks_promise: boolean; detail: string; fix: string }[];
  }[];
}

export interface Run {
  id: string;
  started_at: string;
  seconds: number;
  tables_changed: number;
  rows_in: number;
  rows_written: number;
  rows_quarantined: number;
  blocked: string[];
  failed: string[];
}

export interface Quarantine {
  rows: number;
  rules: { rule: string; rows: number; example: string; last_seen: string }[];
  bucket_seconds: number;
  counts: { start: string; rule: string; rows: number }[];
  new_fields: { path: string; type: string }[];
}

export interface QuarantinedRecord {
  received_at: string;
  rule: string;
  reason: string;
  source: string | null;
  offset: number | null;
  data: string | null;
}

export interface RecentPerson {
  id: string;
  events: number;
  last_seen: string;
}

export interface Person {
  person_id: string;
  user_id: string | null;
  anonymous_id: string | null;
  devices: { anonymous_id: string; first_seen: string; last_seen: string; users: string[] }[];
  timelines: ({ table: string } & Rows)[];
  feature_groups: string[];
  rankings: { name: string; score: string }[];
}

export interface Features {
  found: boolean;
  features: Record<string, unknown>;
}

export interface Ranking {
  cold_start: boolean;
  items: { id: string; score: unknown; inputs: Record<string, Record<string, unknown>> }[];
  /** Why the online store could not be read, if it could not. */
  reason?: string;
}

export interface SqlResult extends Rows {
  seconds: number;
  stats: {
    files_scanned: number;
    files_total: number;
    bytes_scanned: number;
    cost_usd: number;
    price_per_tb: number;
  };
}

export type Schemas = { name: string; columns: { name: string; type: string }[] }[];
