#include "operations/reports/report_json.h"

namespace podium::operations {
namespace {

std::vector<Json::Member> SummaryMembers(const TableFacts& table) {
  return {{"name", table.name.ToString()},
          {"kind", table.is_view ? "view" : "table"},
          {"rows", table.rows},
          {"location", Json::TextOrNull(table.location)},
          {"metadata_location", Json::TextOrNull(table.metadata_location)},
          {"delta_location", Json::TextOrNull(table.delta_location)},
          {"hudi_location", Json::TextOrNull(table.hudi_location)},
          {"data_files", table.data_files},
          {"delete_files", table.delete_files},
          {"bytes", table.bytes},
          {"updated_at", table.updated_at.transform(FormatInstant)},
          {"held", table.held_at.has_value()},
          {"in_project", table.is_in_project}};
}

Json CheckResultJson(const step::CheckResult& check) {
  return Json::Object({{"name", check.name},
                       {"status", NameOf(check.status)},
                       {"failing_rows", check.failing_rows},
                       {"detail", Json::TextOrNull(check.detail)},
                       {"samples", Json::List(check.samples, Json::Raw)}});
}

}  // namespace

Json SummaryJson(const TableFacts& table) { return Json::Object(SummaryMembers(table)); }

Json DescriptionJson(const TableFacts& table) {
  std::vector<Json::Member> members = SummaryMembers(table);
  members.insert(members.end(),
                 {{"description", Json::TextOrNull(table.description)},
                  {"owner", Json::TextOrNull(table.owner)},
                  {"snapshot_id", table.snapshot_id},
                  {"format_version", table.is_view ? Json() : Json(table.format_version)},
                  {"partition", Json::Texts(table.partition)},
                  {"unread_fields", Json::Texts(table.unread_fields)},
                  {"columns", Json::List(table.columns, [](const TableFacts::Column& column) {
                     return Json::Object({{"name", column.name},
                                          {"type", column.type},
                                          {"description", Json::TextOrNull(column.description)}});
                   })}});
  return Json::Object(members);
}

Json HistoryJson(const std::vector<HistoryEntry>& entries) {
  return Json::List(entries, [](const HistoryEntry& entry) {
    return Json::Object({{"snapshot_id", entry.snapshot_id},
                         {"parent_id", entry.parent_id},
                         {"committed_at", FormatInstant(entry.committed_at)},
                         {"operation", entry.operation},
                         {"rows_added", entry.rows_added},
                         {"rows_removed", entry.rows_removed},
                         {"undone", entry.is_undone},
                         {"reason", Json::TextOrNull(entry.reason)}});
  });
}

Json ErrorJson(const Error& error) {
  return Json::Object({{"message", error.message}, {"hint", Json::TextOrNull(error.hint)}});
}

Json TableReportJson(const TableReport& table) {
  const step::Outcome& outcome = table.outcome;
  return Json::Object(
      {{"name", table.name.ToString()},
       {"status", NameOf(table.status)},
       {"action", NameOf(outcome.work.action)},
       {"reason", Json::TextOrNull(outcome.work.reason)},
       {"rows_in", outcome.rows.read},
       {"rows_written", outcome.rows.written},
       {"rows_duplicate", outcome.rows.duplicate},
       {"rows_filtered", outcome.rows.filtered},
       {"rows_quarantined", outcome.rows.quarantined},
       {"rows_deleted", outcome.rows.deleted},
       {"seconds", static_cast<double>(table.duration) / kSecond},
       {"checks", Json::List(outcome.checks, CheckResultJson)},
       {"stale", Json::TextOrNull(table.staleness)},
       {"notes", Json::Texts(outcome.notes)},
       {"problems", Json::List(outcome.problems, ErrorJson)},
       {"outages",
        Json::List(table.outages, [](const Outage& outage) { return ErrorJson(outage.cause); })},
       {"error", table.error.transform(ErrorJson)}});
}

}  // namespace podium::operations
