#include "app/cli/given_rows.h"

#include <filesystem>

#include "app/cli/output/result_writer.h"
#include "base/text.h"
#include "operations/query/query.h"
#include "tables/lake/views.h"

namespace podium::cli {

Result<features::Labels> OpenGivenRows(operations::Session& session, const std::string& name,
                                       std::string_view argument) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(name, ignored)) {
    Result<features::Labels> labels =
        features::OpenLabelFile(session.engine(), std::filesystem::absolute(name, ignored));
    return labels ? labels : Within(name, labels.error());
  }
  const Result<lake::TableName> table = session.ResolveName(name);
  if (!table) {
    const bool is_path = name.contains('/') || FormatOfFile(name).has_value();
    return is_path ? Fail(Code::kUsage, Format("there is no file {}", name),
                          Format("{} is a CSV, JSON Lines or Parquet file, or a table", argument))
                   : std::unexpected(table.error());
  }
  PODIUM_TRY(operations::ExposeTable(session, *table));
  return features::Labels{sql::Relation::Query(lake::QuoteTable(*table).SelectAll())};
}

}  // namespace podium::cli
