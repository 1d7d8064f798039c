#include "tables/delta/actions.h"

#include "base/text.h"
#include "io/http/percent.h"
#include "tables/formats/common.h"
#include "tables/iceberg/json.h"

namespace podium::formats::delta {
namespace {

using iceberg::Json;

std::string TextOrEmpty(const Json& json) { return json.exists() ? json.String() : ""; }

std::string DecodePath(const Json& json) { return http::PercentDecode(json.String()); }

iceberg::Properties ReadTexts(const Json& object) {
  iceberg::Properties texts;
  for (const auto& [key, value] : object.Members()) {
    if (std::string text = TextOrEmpty(value); !text.empty()) texts[key] = std::move(text);
  }
  return texts;
}

std::optional<VectorRef> ReadVector(const Json& json) {
  if (!json.exists()) return {};
  VectorRef vector{.storage_type = json.Peek("storageType").String(),
                   .size_bytes = json.Peek("sizeInBytes").Int(),
                   .cardinality = json.Peek("cardinality").Long()};
  const Json place = json.Peek("pathOrInlineDv");
  vector.path_or_inline = vector.storage_type == "p" ? DecodePath(place) : place.String();
  if (const Json offset = json.Peek("offset"); offset.exists()) vector.offset = offset.Int();
  return vector;
}

/// Writers put the count first. Any other spelling only costs a look at the file's footer.
std::optional<int64_t> RecordsIn(std::string_view stats) {
  constexpr std::string_view kStart = R"({"numRecords":)";
  if (!stats.starts_with(kStart)) return {};
  stats.remove_prefix(kStart.size());
  return ParseDigits(stats.substr(0, stats.find_first_of(",}")));
}

File ReadFile(const Json& json) {
  return {.path = DecodePath(json.Peek("path")),
          .partition_values = ReadTexts(json.Peek("partitionValues")),
          .size_bytes = json.Peek("size").LongOr(0),
          .records = RecordsIn(TextOrEmpty(json.Peek("stats"))),
          .vector = ReadVector(json.Peek("deletionVector")),
          .tags = ReadTexts(json.Peek("tags")),
          .json = json.Dump()};
}

std::pair<std::string, std::string> KeyOf(const File& file) {
  if (!file.vector) return {file.path, ""};
  return {file.path, Format("{}{}@{}", file.vector->storage_type, file.vector->path_or_inline,
                            file.vector->offset.value_or(0))};
}

Metadata ReadMetadata(const Json& json) {
  return {.id = json.Peek("id").String(),
          .description = TextOrEmpty(json.Peek("description")),
          .provider = json.Peek("format").Peek("provider").String(),
          .schema = json.Peek("schemaString").String(),
          .partition_columns = json.Peek("partitionColumns").Each(&Json::String),
          .configuration = ReadTexts(json.Peek("configuration")),
          .json = json.Dump()};
}

void Apply(const Json& action, State& state, Extras& extras) {
  if (const Json add = action.Peek("add"); add.exists()) {
    File file = ReadFile(add);
    const auto key = KeyOf(file);
    state.files.insert_or_assign(key, std::move(file));
  }
  if (const Json remove = action.Peek("remove"); remove.exists()) {
    const File file = ReadFile(remove);
    state.files.erase(KeyOf(file));
    if (file.vector) extras.removed_vectors.push_back(*file.vector);
  }
  if (const Json metadata = action.Peek("metaData"); metadata.exists()) {
    state.metadata = ReadMetadata(metadata);
  }
  if (const Json protocol = action.Peek("protocol"); protocol.exists()) {
    const std::vector<std::string> features = protocol.Peek("readerFeatures").Each(&Json::String);
    state.protocol = {protocol.Peek("minReaderVersion").Int(),
                      {features.begin(), features.end()},
                      protocol.Dump()};
  }
  if (const Json sidecar = action.Peek("sidecar"); sidecar.exists()) {
    extras.sidecars.push_back(DecodePath(sidecar.Peek("path")));
  }
  if (const Json info = action.Peek("commitInfo"); info.exists()) {
    extras.stamp = TextOrEmpty(info.Peek(kStampKey));
  }
}

}  // namespace

std::string VectorRef::ToJson() const {
  iceberg::JsonObject json;
  json.String("storageType", storage_type);
  json.String("pathOrInlineDv", storage_type == "p" ? EncodePath(path_or_inline) : path_or_inline);
  if (offset) json.Number("offset", *offset);
  return json.Number("sizeInBytes", size_bytes).Number("cardinality", cardinality).Close();
}

Result<void> ApplyActions(std::string_view lines, State& state, Extras& extras) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    if (Trim(line).empty()) continue;
    PODIUM_TRY(iceberg::ReadJson(line, [&](Json& action) { Apply(action, state, extras); }));
  }
  return {};
}

std::string EncodePath(std::string_view path) { return http::PercentEncode(path, "/:="); }

std::string Locate(const std::string& table, const std::string& path) {
  const bool has_scheme = path.contains(":/") && path.find(":/") + 1 == path.find('/') &&
                          !path.substr(0, path.find('/')).contains('=');
  return has_scheme || path.starts_with('/') ? path : Format("{}/{}", table, path);
}

}  // namespace podium::formats::delta
