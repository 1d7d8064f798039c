#include "project/specs/table_source.h"

#include "project/yaml/fields.h"

namespace podium::project {
namespace {

Result<std::string> LocationOf(const Yaml& value) {
  std::string text = PODIUM_TRY(TextOf(value));
  if (text.starts_with("s3://")) return text;
  return LocalPathOf(value);
}

}  // namespace

Result<TableSource> ParseTableSource(const Yaml& value) {
  if (value.kind != Yaml::Kind::kMap)
    return TableSource{value.place(), PODIUM_TRY(LocationOf(value))};
  PODIUM_TRY(CheckKeys(value, "`table`", {"location", "format", "deletes"}));
  const Yaml* location = PODIUM_TRY(Needed(value, "location", "`table`", "../warehouse/orders"));
  TableSource source{location->place(), PODIUM_TRY(LocationOf(*location))};
  if (const Yaml* format = value.Find("format")) {
    source.format = PODIUM_TRY(ChoiceOf(*format, {"iceberg", "delta", "hudi"}));
  }
  PODIUM_TRY(Read(value, "deletes", BoolOf, source.deletes));
  return source;
}

std::string_view FormatScannedBy(std::string_view function) {
  const bool scans =
      function == "iceberg_scan" || function == "delta_scan" || function == "hudi_scan";
  return scans ? function.substr(0, function.find('_')) : "";
}

}  // namespace podium::project
