#include <cmath>

#include "app/cli/commands.h"
#include "app/cli/commands/history_commands.h"
#include "app/cli/output/result_writer.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "base/utf8.h"
#include "io/storage/disk.h"
#include "operations/query/changes.h"
#include "operations/query/query.h"
#include "project/yaml/byte_size.h"

namespace podium::cli {
namespace {

using query::Moment;

Result<ResultFormat> FormatOf(const SqlArguments& arguments) {
  ResultFormat format{arguments.format, arguments.escape_formulas};
  if (format.name.empty()) {
    format.name = arguments.out.empty() ? "table" : PODIUM_TRY(FormatOfFile(arguments.out));
  }
  return format;
}

Result<void> WriteRows(sql::Engine& engine, const std::string& sql, const ResultFormat& format,
                       const std::string& out) {
  if (!out.empty()) {
    const int64_t rows = PODIUM_TRY(SaveResult(engine, sql, format, out));
    Say(Format("Wrote {} to {}", Counted(rows, "row"), Printable(out)));
    return {};
  }
  const int64_t rows = PODIUM_TRY(PrintResult(engine, sql, format));
  if (format.name == "table" && StdoutIsTerminal()) Say(Styled(Style::kDim, Counted(rows, "row")));
  return {};
}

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

}  // namespace

Result<int> Sql(const Common& common, SqlArguments arguments) {
  if (arguments.query == "-") arguments.query = PODIUM_TRY(storage::ReadFile("/dev/stdin"));
  if (!IsPlainText(arguments.query)) {
    return Fail(Code::kUsage, "the query is not UTF-8 text", "save it as UTF-8");
  }
  const ResultFormat format = PODIUM_TRY(FormatOf(arguments));
  const operations::QueryOptions options = PODIUM_TRY(OptionsOf(arguments));

  const auto session = PODIUM_TRY(operations::Session::Open(common.where));
  PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  const operations::PreparedQuery prepared =
      PODIUM_TRY(operations::PrepareQuery(*session, arguments.query, options));
  PODIUM_TRY(WriteRows(session->engine(), prepared.sql, format, arguments.out));
  if (!arguments.stats) return 0;
  PODIUM_TRY(FlushStdout());
  common.json ? Say(prepared.stats.ToJson().text()) : PrintStats(prepared.stats);
  return 0;
}

Result<int> Changes(const Common& common, const ChangesArguments& arguments,
                    const SqlArguments& output) {
  const ResultFormat format = PODIUM_TRY(FormatOf(output));
  std::optional<Moment> from;
  if (!arguments.from.empty()) from = PODIUM_TRY(Moment::Parse(arguments.from));
  const Moment to = arguments.to.empty() ? Moment() : PODIUM_TRY(Moment::Parse(arguments.to));

  const auto session = PODIUM_TRY(operations::Session::Open(common.where));
  const lake::TablePtr table =
      PODIUM_TRY(session->lake().Get(PODIUM_TRY(session->ResolveName(arguments.table))));
  const std::string sql = PODIUM_TRY(query::ChangesQuery(*table, from, to));
  PODIUM_TRY(WriteRows(session->engine(), sql, format, output.out));
  return 0;
}

}  // namespace podium::cli
