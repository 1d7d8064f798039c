import type { Status } from "../api/types";

export interface PageProps {
  status: Status;
  /** What the link names after the page: a table, an id or a query. May be empty. */
  subject: string;
}
