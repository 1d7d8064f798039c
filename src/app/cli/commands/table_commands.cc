#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/text.h"
#include "operations/reports/table_facts.h"

namespace podium::cli {
namespace {

using operations::TableFacts;

Result<std::unique_ptr<operations::Session>> OpenForReport(const Common& common) {
  auto session = PODIUM_TRY(operations::Session::Open(common.where));
  if (const Result<void> loaded = session->LoadProject(); !loaded) Warn(loaded.error().message);
  return session;
}

std::string ToSeconds(Micros instant) { return FormatInstant(instant - (instant % kSecond)); }

void PrintDescription(const TableFacts& table) {
  PrintLine(Printable(table.name.ToString() + (table.is_view ? " (view)" : "") +
                      (table.description.empty() ? "" : ": " + table.description)) +
            "\n");
  const bool is_described =
      !std::ranges::all_of(table.columns, &std::string::empty, &TableFacts::Column::description);
  std::vector<TextTable::Column> titles = {"column", "type"};
  if (is_described) titles.emplace_back("description");
  TextTable columns(titles);
  for (const auto& [name, type, description] : table.columns)
    columns.AddRow({name, type, description});
  PrintLine(columns.Render() + "\n");

  const auto fact = [](std::string_view label, const std::string& value) {
    if (!value.empty()) PrintLine(Format("{:<15}{}", label, Printable(value)));
  };
  fact("owner", table.owner);
  if (table.is_view) return;
  fact("rows", WithThousands(*table.rows));
  fact("storage",
       Format("{} in {} and {}", HumanBytes(table.bytes), Counted(table.data_files, "data file"),
              Counted(table.delete_files, "delete file")));
  fact("partition", Join(table.partition, ", "));
  fact("updated", table.updated_at.transform(ToSeconds).value_or(""));
  fact("format", Format("Iceberg version {}", table.format_version));
  if (table.held_at)
    fact("held", Format("at snapshot {}, until `podium run --resume`", *table.held_at));
  fact("unread fields", Join(table.unread_fields, ", "));
  fact("location", table.location);
  fact("as Delta", table.delta_location);
  fact("as Hudi", table.hudi_location);
  fact("metadata", table.metadata_location);
}

Result<int> Tables(const Common& common, bool all) {
  const auto session = PODIUM_TRY(OpenForReport(common));
  std::vector<TableFacts> tables;
  int code = 0;
  for (const lake::TableName& name : operations::ListTables(*session, all)) {
    Result<TableFacts> facts = operations::Inspect(*session, name);
    if (facts) {
      tables.push_back(*std::move(facts));
    } else if (facts.error().code == Code::kUnsupported ||
               session->project().FindModel(name) != nullptr) {
      Warn(Within(name.ToString(), facts.error()).error().message);
    } else {
      PrintError(facts.error());
      code = 1;
    }
  }
  if (common.json) {
    PrintJson(Json::List(tables, operations::SummaryJson));
    return code;
  }
  if (tables.empty()) {
    Say("The lake has no tables yet: run `podium run`.");
    return code;
  }
  TextTable list({"table", Right("rows"), Right("files"), Right("size"), "updated"});
  for (const TableFacts& table : tables) {
    if (table.is_view) {
      list.AddRow({table.name.ToString(), "-", "-", "-", "a view"});
      continue;
    }
    list.AddRow({table.name.ToString(), WithThousands(*table.rows),
                 WithThousands(table.data_files + table.delete_files), HumanBytes(table.bytes),
                 table.updated_at.transform(ToSeconds).value_or("never") +
                     (table.held_at ? " (held)" : "") +
                     (table.is_in_project ? "" : " (not in the project)")});
  }
  PrintLine(list.Render());
  return code;
}

Result<int> Describe(const Common& common) {
  const auto session = PODIUM_TRY(OpenForReport(common));
  const TableFacts facts =
      PODIUM_TRY(operations::Inspect(*session, PODIUM_TRY(session->ResolveName(common.table))));
  common.json ? PrintJson(operations::DescriptionJson(facts)) : PrintDescription(facts);
  return 0;
}

Result<int> History(const Common& common) {
  const auto session = PODIUM_TRY(OpenForReport(common));
  const lake::TableName name = PODIUM_TRY(session->ResolveName(common.table));
  if (session->project().FindView(name) != nullptr) {
    return Fail(Code::kUsage, Format("{} is a view, which has no snapshots", name.ToString()));
  }
  const lake::TablePtr stored = PODIUM_TRY(session->lake().Get(name));
  const std::vector<operations::HistoryEntry> entries = operations::HistoryOf(stored->metadata());
  if (common.json) {
    PrintJson(operations::HistoryJson(entries));
    return 0;
  }
  TextTable list(
      {Right("snapshot"), "committed", "operation", Right("added"), Right("removed"), "reason"});
  for (const operations::HistoryEntry& entry : entries) {
    list.AddRow({std::to_string(entry.snapshot_id), FormatInstant(entry.committed_at),
                 entry.operation, WithThousands(entry.rows_added),
                 WithThousands(entry.rows_removed),
                 (entry.is_undone ? "(undone) " : "") + entry.reason});
  }
  PrintLine(list.Render());
  return 0;
}

}  // namespace

Command TablesCommand(Common& common) {
  const auto all = std::make_shared<bool>();
  return {Calling(Tables, all),
          {common.JsonOption(), {"--all", all.get(), "Include Podium's own bookkeeping tables"}}};
}

Command DescribeCommand(Common& common) {
  return {Describe, {common.JsonOption(), {"TABLE", &common.table}}};
}

Command HistoryCommand(Common& common) {
  return {History, {common.JsonOption(), {"TABLE", &common.table}}};
}

}  // namespace podium::cli
