#include <cmath>

#include "app/cli/command.h"
#include "app/cli/output/result_writer.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "io/storage/disk.h"
#include "operations/query/query.h"
#include "project/yaml/fields.h"

namespace podium::cli {
namespace {

using lake::Moment;

/// Where rows go, and how.
struct RowOutput {
  ResultFormat format;  ///< With no name it follows the extension of `out`, or else is `table`.
  std::string out;

  std::vector<Option> Options() {
    return {{"--format table|csv|jsonl|parquet", &format.name,
             "table by default, or as the extension of --out says"},
            {"-o,--out FILE", &out, "Write to this file"},
            {"--escape-formulas", &format.escape_formulas,
             "In CSV, put ' before text that a spreadsheet would run"}};
  }

  Result<void> SettleFormat() {
    if (format.name.empty()) format.name = out.empty() ? "table" : PODIUM_TRY(FormatOfFile(out));
    return {};
  }

  Result<void> Write(sql::Engine& engine, const std::string& query) const {
    if (!out.empty()) {
      const int64_t rows = PODIUM_TRY(SaveResult(engine, query, format, out));
      Say(Format("Wrote {} to {}", Counted(rows, "row"), Printable(out)));
      return {};
    }
    const int64_t rows = PODIUM_TRY(PrintResult(engine, query, format));
    if (format.name == "table" && StdoutIsTerminal())
      Say(Styled(Style::kDim, Counted(rows, "row")));
    return {};
  }
};

struct SqlArguments {
  std::string query;
  RowOutput output;
  bool stats = false;
  std::string as_of;
  std::string max_scan;  ///< Empty leaves the project's.
};

struct ChangesArguments {
  std::string from;  ///< A snapshot or a time, as `to` is. Either may be empty.
  std::string to;
  RowOutput output;
};

Result<operations::QueryOptions> OptionsOf(const SqlArguments& arguments) {
  operations::QueryOptions options;
  if (!arguments.as_of.empty()) options.as_of = PODIUM_TRY(Moment::Parse(arguments.as_of));
  if (arguments.max_scan.empty()) return options;
  options.max_scan_bytes =
      arguments.max_scan == "none" ? INT64_MAX : project::ParseBytes(arguments.max_scan);
  if (options.max_scan_bytes) return options;
  return Fail(Code::kUsage, Format("--max-scan: `{}` is not a size", arguments.max_scan),
              "write it as 10GB, or `none` for no limit");
}

std::string Share(query::Volume scanned, query::Volume total) {
  return Format("{} of {}, {} of {}", WithThousands(scanned.files), Counted(total.files, "file"),
                HumanBytes(scanned.bytes), HumanBytes(total.bytes));
}

/// In cents at least, and with two digits that are not zero.
std::string Dollars(double amount) {
  int decimals = 2;
  while (amount > 0 && amount * std::pow(10, decimals) < 10 && decimals < 12) ++decimals;
  return Format("${:.{}f}", amount, decimals);
}

void PrintStats(const query::ScanStats& stats) {
  Say(Format("Scanned {}: {} at ${} per TB", Share(stats.Scanned(), stats.Total()),
             Dollars(stats.Cost()), stats.price_per_tb));
  if (stats.tables.size() < 2) return;
  for (const query::ScanStats::Table& table : stats.tables) {
    Say(Format("  {}: {}", Printable(table.name.ToString()), Share(table.scanned, table.total)));
  }
}

Result<int> Sql(const Common& common, SqlArguments arguments) {
  if (arguments.query == "-") arguments.query = PODIUM_TRY(storage::ReadFile("/dev/stdin"));
  if (!IsPlainText(arguments.query)) {
    return Fail(Code::kUsage, "the query is not UTF-8 text", "save it as UTF-8");
  }
  PODIUM_TRY(arguments.output.SettleFormat());
  const operations::QueryOptions options = PODIUM_TRY(OptionsOf(arguments));

  const auto session = PODIUM_TRY(operations::Session::Open(common.where));
  PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  const operations::PreparedQuery prepared =
      PODIUM_TRY(operations::PrepareQuery(*session, arguments.query, options));
  PODIUM_TRY(arguments.output.Write(session->engine(), prepared.sql));
  if (!arguments.stats) return 0;
  PODIUM_TRY(FlushStdout());
  common.json ? Say(prepared.stats.ToJson().text()) : PrintStats(prepared.stats);
  return 0;
}

Result<int> Changes(const Common& common, ChangesArguments arguments) {
  PODIUM_TRY(arguments.output.SettleFormat());
  std::optional<Moment> from;
  if (!arguments.from.empty()) from = PODIUM_TRY(Moment::Parse(arguments.from));
  const Moment to = arguments.to.empty() ? Moment() : PODIUM_TRY(Moment::Parse(arguments.to));

  const auto session = PODIUM_TRY(operations::Session::Open(common.where));
  const lake::TablePtr table =
      PODIUM_TRY(session->lake().Get(PODIUM_TRY(session->ResolveName(common.table))));
  const std::string sql = PODIUM_TRY(operations::ChangesQuery(*table, from, to));
  PODIUM_TRY(arguments.output.Write(session->engine(), sql));
  return 0;
}

}  // namespace

Command SqlCommand(Common& common) {
  const auto given = std::make_shared<SqlArguments>();
  std::vector<Option> options = {
      {"QUERY", &given->query, "The query, or - to read it from standard input"},
      {"--stats", &given->stats, "Report the files and bytes scanned, and their cost"},
      {"--json", &common.json, "Give that report as JSON", {.needs = "--stats"}},
      {"--max-scan SIZE", &given->max_scan, "Refuse to scan more than this, or `none`"},
      {"--as-of WHEN", &given->as_of, "Read the tables as they were at a time or snapshot"},
      common.NowOption("What now() gives")};
  options.insert_range(options.begin(), given->output.Options());
  return {Calling(Sql, given), options};
}

Command ChangesCommand(Common& common) {
  const auto given = std::make_shared<ChangesArguments>();
  std::vector<Option> options = {
      {"TABLE", &common.table},
      {"[FROM]", &given->from, "A snapshot or time; before the last change by default"},
      {"[TO]", &given->to, "A snapshot or time; the present by default"}};
  options.append_range(given->output.Options());
  return {Calling(Changes, given), options};
}

}  // namespace podium::cli
