#include <algorithm>

#include "app/console/answers/answers.h"
#include "app/console/answers/confinement.h"
#include "app/console/answers/rows.h"
#include "base/text.h"
#include "io/http/metrics.h"
#include "io/sql/cursor.h"
#include "io/sql/value_text.h"
#include "operations/query/query.h"
#include "tables/iceberg/json.h"

namespace podium::console {
namespace {

using http::Response;

constexpr int64_t kUsualRows = 1000;

struct SqlRequest {
  std::string query;
  std::string format = "json";
  int64_t rows = 0;
};

Result<SqlRequest> ParseRequest(const Question& question) {
  SqlRequest request;
  bool has_others = false;
  const Result<void> read = iceberg::ReadJson(question.body, [&](iceberg::Json& body) {
    request.query = body.Take("query").String();
    if (const iceberg::Json format = body.Take("format"); format.exists())
      request.format = format.String();
    request.rows = body.Take("rows").LongOr(std::min(kUsualRows, question.limits.rows));
    has_others = !body.Rest().empty();
  });
  if (!read || has_others || (request.format != "json" && request.format != "csv")) {
    return Fail(Code::kUsage, "the body is not a query",
                R"(send {"query": "SELECT …"}, with "format": "csv" or "rows": 100 if you wish)");
  }
  if (request.rows < 0 || request.rows > question.limits.rows) {
    return Fail(Code::kUsage,
                Format("`rows` must be from 0 to {}", WithThousands(question.limits.rows)));
  }
  return request;
}

/// A file that silently lacked rows would be taken for the whole, so too many are refused.
Result<Response> AsCsv(sql::Engine& engine, const std::string& sql, int64_t most_rows) {
  const auto cursor = PODIUM_TRY(engine.OpenCursor(engine.MakeReadable(sql)));
  Response csv{.content_type = "text/csv; charset=utf-8"};
  sql::AppendCsvHeader(csv.body, cursor->columns(), true);
  int64_t rows = 0;
  while (const sql::Batch* batch = PODIUM_TRY(cursor->Next())) {
    rows += static_cast<int64_t>(batch->rows());
    if (rows > most_rows) {
      return Response::Error(400, "row_limit",
                             Format("the result is over the console's limit of {}; add a LIMIT, or "
                                    "use `podium sql --out FILE`",
                                    Counted(most_rows, "row")));
    }
    for (size_t row = 0; row < batch->rows(); ++row) sql::AppendCsvRow(csv.body, *batch, row, true);
  }
  return csv;
}

}  // namespace

Result<Response> AnswerSql(operations::Session& session, const Question& question) {
  const Micros started_at = http::SteadyClock();
  const SqlRequest request = PODIUM_TRY(ParseRequest(question));
  PODIUM_TRY(Confine(session, request.query));
  const operations::QueryOptions options{
      .vet = [&](const std::string& sql) { return Vet(session, sql); }};
  const operations::PreparedQuery prepared =
      PODIUM_TRY(operations::PrepareQuery(session, request.query, options));
  if (request.format == "csv") return AsCsv(session.engine(), prepared.sql, question.limits.rows);

  std::vector<Json::Member> members =
      PODIUM_TRY(ReadRows(session.engine(), prepared.sql, request.rows));
  members.emplace_back("seconds", http::InSeconds(http::SteadyClock() - started_at));
  members.emplace_back("stats", prepared.stats.ToJson());
  return AsAnswer(Json::Object(members));
}

}  // namespace podium::console
