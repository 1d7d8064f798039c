#include "base/text.h"
#include "cli/commands.h"
#include "cli/result_writer.h"
#include "cli/terminal.h"
#include "pipeline/query.h"
#include "storage/disk.h"

namespace podium::cli {

Result<int> Sql(const Common& common, SqlArguments arguments) {
  if (arguments.stats) Warn("--stats is not available yet and is ignored");
  if (arguments.query == "-") arguments.query = PODIUM_TRY(storage::ReadFile("/dev/stdin"));
  if (arguments.query.contains('\0') || EscapeInvalidUtf8(arguments.query) != arguments.query) {
    return Fail(Code::kUsage, "the query is not UTF-8 text", "save it as UTF-8");
  }
  ResultFormat format{arguments.format, arguments.escape_formulas};
  if (format.name.empty()) {
    format.name = arguments.out.empty() ? "table" : PODIUM_TRY(FormatOfFile(arguments.out));
  }

  const auto session = PODIUM_TRY(pipeline::Session::Open(common.where));
  PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  PODIUM_TRY(pipeline::ExposeTablesFor(*session, arguments.query));
  if (!arguments.out.empty()) {
    const int64_t rows =
        PODIUM_TRY(SaveResult(session->engine(), arguments.query, format, arguments.out));
    Say(Format("Wrote {} to {}", Counted(rows, "row"), Printable(arguments.out)));
    return 0;
  }
  const int64_t rows = PODIUM_TRY(PrintResult(session->engine(), arguments.query, format));
  if (format.name == "table" && StdoutIsTerminal()) Say(Styled(Style::kDim, Counted(rows, "row")));
  return 0;
}

}  // namespace podium::cli
