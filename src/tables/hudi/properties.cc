#include "tables/hudi/properties.h"

#include <zlib.h>

#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/lake/table.h"

namespace podium::formats::hudi {
namespace {

using lake::ValueOf;

constexpr int kOldestVersion = 3;
constexpr int kNewestVersion = 9;

/// As Java stores them: one to a line, with a backslash before `:`, `=` and the like.
iceberg::Properties Parse(std::string_view text) {
  iceberg::Properties properties;
  for (const std::string& line : Split(text, "\n")) {
    const size_t equals = line.find('=');
    if (line.starts_with('#') || equals == std::string::npos) continue;
    std::string value;
    for (size_t i = equals + 1; i < line.size(); ++i) {
      const bool is_escaped = line[i] == '\\' && i + 1 < line.size();
      if (is_escaped) ++i;
      value += is_escaped && std::string_view("nrt").contains(line[i]) ? ' ' : line[i];
    }
    properties[std::string(Trim(line.substr(0, equals)))] = Trim(value);
  }
  return properties;
}

std::unexpected<Error> Refuse(std::string_view feature, std::string_view value = "") {
  return Unsupported(value.empty() ? std::string(feature)
                                   : Format("{} `{}`", feature, Abbreviate(value, 100)));
}

/// Before table version 8 a Java class says how to merge.
Result<bool> PayloadOrdersByEventTime(const iceberg::Properties& properties) {
  const std::string payload = ValueOf(properties, "hoodie.compaction.payload.class");
  const std::string ours = "org.apache.hudi.common.model.";
  if (payload.empty() || payload == ours + "OverwriteWithLatestAvroPayload") return false;
  if (payload == ours + "DefaultHoodieRecordPayload" || payload == ours + "EventTimeAvroPayload") {
    return true;
  }
  return Refuse("logs to be merged by the payload class", payload);
}

}  // namespace

Result<iceberg::Properties> ReadProperties(std::string_view text) {
  iceberg::Properties properties = Parse(text);
  const auto value = [&](const char* key) { return ValueOf(properties, key); };
  const std::optional<int64_t> version = ParseDigits(value("hoodie.table.version"));
  if (!version) return Fail(Code::kCorrupt, "hoodie.properties gives no table version");
  if (*version < kOldestVersion || *version > kNewestVersion) {
    return Refuse(Format("Hudi table version {}", *version));
  }
  for (const auto& [key, usual] : {std::pair{"hoodie.table.base.file.format", "parquet"},
                                   {"hoodie.table.multiple.base.file.formats.enable", "false"},
                                   {"hoodie.table.format", "native"},
                                   {"hoodie.datasource.write.drop.partition.columns", "false"},
                                   {"hoodie.bootstrap.base.path", ""}}) {
    if (value(key).empty() || EqualsIgnoringCase(value(key), usual)) continue;
    return Refuse("the setting", Format("{}={}", key, value(key)));
  }
  return properties;
}

Result<Ordering> ReadOrdering(const iceberg::Properties& properties) {
  if (ValueOf(properties, "hoodie.populate.meta.fields") == "false") {
    return Refuse("log files but no `_hoodie_record_key`");
  }
  for (const auto& [key, value] : properties) {
    if (key.starts_with("hoodie.record.merge.property.") ||
        (key == "hoodie.table.partial.update.mode" && value != "NONE")) {
      return Refuse("logs to be merged by the setting", key);
    }
  }
  const std::string mode = ValueOf(properties, "hoodie.record.merge.mode");
  bool by_event_time = mode == "EVENT_TIME_ORDERING";
  if (!by_event_time && mode != "COMMIT_TIME_ORDERING") {
    by_event_time = PODIUM_TRY(PayloadOrdersByEventTime(properties));
    if (!mode.empty()) return Refuse("logs to be merged in the mode", mode);
  }
  std::string columns = ValueOf(properties, "hoodie.table.ordering.fields");
  if (columns.empty()) columns = ValueOf(properties, "hoodie.table.precombine.field");
  if (columns.empty() || mode == "COMMIT_TIME_ORDERING") return Ordering();
  return Ordering{Split(ReplaceAll(columns, " ", ""), ","), !by_event_time};
}

std::string PropertiesText(const iceberg::TableName& name) {
  const std::string whole = name.ToString();
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(whole.data()), whole.size());
  return Format(R"(hoodie.database.name={}
hoodie.table.name={}
hoodie.table.checksum={}
hoodie.table.type=COPY_ON_WRITE
hoodie.table.version=8
hoodie.table.initial.version=8
hoodie.table.base.file.format=PARQUET
hoodie.table.keygenerator.type=NON_PARTITION
hoodie.table.keygenerator.class=org.apache.hudi.keygen.NonpartitionedKeyGenerator
hoodie.table.timeline.timezone=UTC
hoodie.timeline.layout.version=2
hoodie.timeline.path=timeline
hoodie.timeline.history.path=history
hoodie.record.merge.mode=COMMIT_TIME_ORDERING
hoodie.populate.meta.fields=false
)",
                name.space, name.name, checksum);
}

}  // namespace podium::formats::hudi
