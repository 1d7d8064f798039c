#include "app/console/lake_routes.h"

#include "app/console/answers/answers.h"
#include "app/console/schemas.h"

namespace podium::console {
namespace {

constexpr size_t kMostQueryBytes = 100'000;

LakeRoute Get(std::string path, Reads reads, JsonAnswer* answer, std::string schema,
              std::string summary, std::string description = "") {
  return {{.method = "GET",
           .path = std::move(path),
           .summary = std::move(summary),
           .description = std::move(description),
           .response_schema = std::move(schema),
           .most_body_bytes = 0},
          reads,
          [answer](operations::Session& session, const Question& question) {
            return answer(session, question).transform(AsAnswer);
          }};
}

LakeRoute Sql() {
  return {
      {.method = "POST",
       .path = "/v1/sql",
       .summary = "Run one SELECT over the lake's tables",
       .description =
           "It can read no other file, address, setting or secret, and is stopped at the "
           "`sql_limits` of /v1/status. JSON holds the first `rows` rows, 1,000 by default. CSV "
           "holds all of them or is refused, and text that a spreadsheet would take for a "
           "formula starts with an apostrophe. One query runs at a time, and two more may wait.",
       .request_schema = SqlRequestSchema(),
       .response_schema = SqlResultSchema(),
       .most_body_bytes = kMostQueryBytes},
      Reads::kUsersSql,
      AnswerSql};
}

}  // namespace

const std::vector<LakeRoute>& LakeRoutes() {
  using enum Reads;
  static const std::vector<LakeRoute> routes = {
      Get("/v1/lineage", kMetadata, Lineage, LineageSchema(), "The graph from sources to rankings",
          "As `podium lineage --json`."),
      Get("/v1/runs", kMetadata, RecentRuns, RunsSchema(), "The last 50 runs that did anything",
          "Newest first, from `meta.runs`."),
      Get("/v1/health", kRows, Health, HealthSchema(), "Each table's findings and storage cost",
          "As `podium health --json`."),
      Get("/v1/schemas", kMetadata, Schemas, SchemasSchema(), "Each table's columns"),
      Get("/v1/tables", kMetadata, Tables, TablesSchema(), "The lake's tables",
          "As `podium tables --json`, less any that cannot be read."),
      Get("/v1/tables/{table}", kMetadata, Description, DescriptionSchema(), "One table",
          "As `podium describe --json`."),
      Get("/v1/tables/{table}/history", kMetadata, History, HistorySchema(), "A table's snapshots",
          "As `podium history --json`."),
      Get("/v1/tables/{table}/files", kMetadata, Files, FilesSchema(),
          "A table's data files, by size and by partition", "At most the 200 largest partitions."),
      Get("/v1/tables/{table}/sample", kRows, Sample, RowsSchema(), "Up to 20 of a table's rows"),
      Get("/v1/quarantine/{name}", kRows, Quarantine, QuarantineSchema(),
          "Why rows were kept out of silver.NAME, and its new source fields",
          "`counts` are by arrival, in spans of `bucket_seconds`."),
      Get("/v1/quarantine/{name}/records", kRows, QuarantinedRecords, RecordsSchema(),
          "The 50 newest quarantined records", "`data` is cut at 10,000 characters."),
      Get("/v1/quarantine/{name}/records/{rule}", kRows, QuarantinedRecords, RecordsSchema(),
          "The 50 newest records that broke one rule"),
      Get("/v1/people", kRows, RecentPeople, PeopleSchema(), "20 people with recent events",
          "The busiest in the newest 2,000 events."),
      Get("/v1/people/{id}", kRows, Person, PersonSchema(),
          "A person's devices and newest 200 events",
          "`id` is a user id, an anonymous id or a `person_id`. A linked device stands for its "
          "latest user."),
      Sql()};
  return routes;
}

}  // namespace podium::console
