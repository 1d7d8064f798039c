#include "stages/step/checks/verdicts.h"

#include <charconv>

#include "base/text.h"

namespace podium::step {
namespace {

/// A table property: the table's version, then `NAME,FAILING_ROWS,FILE,…` for each check.
constexpr const char* kVerdictsProperty = "podium.check-verdicts";

}  // namespace

Verdicts VerdictsOf(const lake::Table& table) {
  const std::vector<std::string> entries =
      Split(lake::ValueOf(table.metadata().properties, kVerdictsProperty), " ");
  Verdicts verdicts;
  if (entries.empty() || entries.front() != table.version()) return verdicts;
  for (const std::string& entry : std::span(entries).subspan(1)) {
    const std::vector<std::string> parts = Split(entry, ",");
    if (parts.size() < 2) continue;
    const std::string_view count = parts[1];
    Verdict verdict{.sampled_files = {parts.begin() + 2, parts.end()}};
    if (std::from_chars(count.begin(), count.end(), verdict.failing_rows).ec != std::errc())
      continue;
    verdicts[parts[0]] = std::move(verdict);
  }
  return verdicts;
}

void RecordVerdicts(lake::TableWriter& table, const Verdicts& verdicts) {
  std::string text = verdicts.empty() ? "" : table.version();
  for (const auto& [name, verdict] : verdicts) {
    text += Format(" {},{}", name, verdict.failing_rows);
    for (const std::string& file : verdict.sampled_files) text += "," + file;
  }
  if (text != table.Property(kVerdictsProperty)) table.SetProperty(kVerdictsProperty, text);
}

}  // namespace podium::step
