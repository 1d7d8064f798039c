#include "stages/bronze/exclusion.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/table.h"

namespace podium::bronze {
namespace {

std::string WithoutDot(const std::string& pattern) {
  return pattern.starts_with("./") ? pattern.substr(2) : pattern;
}

}  // namespace

bool IsNameExcluded(const project::BronzeSpec& source, const std::string& name) {
  return std::ranges::any_of(source.excluded_files, [&](const std::string& written) {
    const std::string pattern = WithoutDot(written);
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
           fnmatch(("*/" + pattern).c_str(), name.c_str(), 0) == 0;
  });
}

bool AreBatchesExcluded(const project::BronzeSpec& source, const LedgerEntry& entry) {
  const auto is_excluded = [&](int64_t batch) {
    return std::ranges::contains(source.excluded_batches, batch);
  };
  const int64_t first = entry.spans.empty() ? 0 : entry.spans.front().first_batch;
  return is_excluded(entry.batch) && (first == 0 || is_excluded(first));
}

std::string ExcludedName(const project::BronzeSpec& source, const LedgerEntry& entry) {
  for (const Span& span : entry.spans) {
    if (IsNameExcluded(source, span.name)) return span.name;
  }
  const bool is_named = std::ranges::any_of(source.excluded_files, [&](const std::string& written) {
    const std::string name = WithoutDot(written);
    return entry.name == name || entry.name.ends_with("/" + name);
  });
  return is_named ? entry.name : "";
}

std::string ExcludedSql(const project::BronzeSpec& source) {
  std::vector<std::string> tests = {"false"};
  for (const int64_t batch : source.excluded_batches)
    tests.push_back(PODIUM_SQL("_batch_id = {batch}", batch));
  for (const std::string& written : source.excluded_files) {
    const std::string pattern = WithoutDot(written);
    // A name alone stands for that name in any folder.
    const std::string anywhere = sql::QuoteText("*/" + pattern);
    tests.push_back(PODIUM_SQL(
        "_source_file = {pattern} OR _source_file GLOB {pattern} OR _source_file GLOB {anywhere}",
        sql::QuoteText(pattern), anywhere));
  }
  return PODIUM_SQL("coalesce({tests}, false)", Join(tests, " OR "));
}

}  // namespace podium::bronze
