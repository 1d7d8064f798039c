#include <array>

#include "base/text.h"
#include "inputs/files/reader.h"
#include "project/specs/storage_settings.h"
#include "project/specs/stream_spec.h"
#include "project/specs/table_source.h"
#include "project/specs/table_specs.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

using files::ReadOptions;

constexpr std::array kReadOptionKeys = {"format", "encoding",   "delimiter",  "quote",
                                        "header", "columns",    "skip_rows",  "nulls",
                                        "sheet",  "records_at", "date_order", "decimal"};

Result<Names> GlobsOf(const Yaml& value) {
  PODIUM_TRY(TextsOf(value));
  Names globs;
  for (const Yaml* item : ItemsOf(value)) globs.push_back(PODIUM_TRY(PathOrUrlOf(*item)));
  return globs;
}

Result<int> RowCountOf(const Yaml& value) {
  if (const auto count = ParseCount(PODIUM_TRY(TextOf(value)), INT32_MAX)) return *count;
  return WrongShape(value, "a whole number", "count the lines above the header");
}

Result<std::string> DelimiterOf(const Yaml& value) {
  const std::string text = PODIUM_TRY(TextOf(value));
  return EqualsIgnoringCase(text, "tab") || text == "\\t" ? "\t" : text;
}

Result<void> ReadHeader(const Yaml& value, ReadOptions& options) {
  if (value.key == "header" && value.kind != Yaml::Kind::kList) {
    options.header = PODIUM_TRY(BoolOf(value));
    return {};
  }
  if (value.kind == Yaml::Kind::kMap) {
    return WrongShape(value, "a list of names", "types are declared in a silver table");
  }
  if (!options.columns.empty()) {
    return Invalid(value.place(), "both `header` and `columns` name the columns", "remove one");
  }
  options.columns = PODIUM_TRY(TextsOf(value));
  return {};
}

/// Does nothing for a key that is not a read option.
Result<void> ReadOption(const Yaml& value, ReadOptions& options) {
  const std::string& key = value.key;
  if (key == "format") options.format = ToLower(PODIUM_TRY(TextOf(value)));
  if (key == "encoding") options.encoding = PODIUM_TRY(TextOf(value));
  if (key == "delimiter") options.delimiter = PODIUM_TRY(DelimiterOf(value));
  if (key == "quote") options.quote = PODIUM_TRY(LiteralOf(value));
  if (key == "header" || key == "columns") PODIUM_TRY(ReadHeader(value, options));
  if (key == "skip_rows") options.skip_rows = PODIUM_TRY(RowCountOf(value));
  if (key == "nulls") options.nulls = PODIUM_TRY(LiteralsOf(value));
  if (key == "sheet") options.sheet = PODIUM_TRY(TextOf(value));
  if (key == "records_at") options.records_at = PODIUM_TRY(TextOf(value));
  if (key == "date_order") {
    const bool day_first = PODIUM_TRY(ChoiceOf(value, {"day-first", "month-first"})) == "day-first";
    options.date_order = day_first ? values::DateOrder::kDayFirst : values::DateOrder::kMonthFirst;
  }
  if (key == "decimal") {
    const bool comma = PODIUM_TRY(ChoiceOf(value, {"point", "comma"})) == "comma";
    options.decimal_mark = comma ? values::DecimalMark::kComma : values::DecimalMark::kPoint;
  }
  return {};
}

Result<ReadOptions> ReadOptionsOf(const Yaml& entry) {
  ReadOptions options;
  Result<void> verdict;
  Place blamed;  // The key since which the options have been wrong.
  for (const Yaml& value : entry.children) {
    PODIUM_TRY(ReadOption(value, options));
    if (verdict) blamed = value.place();
    verdict = files::CheckReadOptions(options);
  }
  if (!verdict) return Invalid(blamed, verdict.error().message, verdict.error().hint);
  return options;
}

/// Items are files if `what` is `files`, batches if it is `batches`, and else told apart by form.
Result<void> ReadExclusions(const Yaml& list, std::string_view what, BronzeSpec& spec) {
  for (const Yaml* item : ItemsOf(list)) {
    std::string text = PODIUM_TRY(PathOrUrlOf(*item));
    const std::optional<int64_t> batch = ParseCount(text, INT64_MAX);
    if (what == "batches" && !batch) {
      return WrongShape(*item, "batch numbers", "take them from the `_batch_id` column");
    }
    if (what == "batches" || (what != "files" && batch && item->plain)) {
      spec.excluded_batches.push_back(*batch);
    } else {
      spec.excluded_files.push_back(std::move(text));
    }
  }
  return {};
}

Result<void> ReadExclude(const Yaml& value, BronzeSpec& spec) {
  if (value.kind != Yaml::Kind::kMap) return ReadExclusions(value, "", spec);
  PODIUM_TRY(CheckKeys(value, "`exclude`", {"files", "batches"}));
  for (const Yaml& list : value.children) PODIUM_TRY(ReadExclusions(list, list.key, spec));
  return {};
}

}  // namespace

Result<BronzeSpec> ParseBronze(const Yaml& entry) {
  BronzeSpec spec;
  Names keys = {"files",  "http", "kafka", "table", "event_id", "event_time", "producer_version",
                "exclude"};
  keys.append_range(kReadOptionKeys);
  spec.table =
      PODIUM_TRY(ParseTableSettings(entry, TableName::Of(TableRole::kBronze, entry.key), keys));
  const auto has = [&](std::string_view key) { return entry.Find(key) != nullptr; };
  if (!has("http") && !has("kafka") && !has("table")) {
    PODIUM_TRY(Needed(entry, "files", Format("`bronze.{}`", entry.key),
                      Format("landing/{}/*", entry.key)));
  }
  PODIUM_TRY(Read(entry, "files", GlobsOf, spec.files));
  PODIUM_TRY(Read(entry, "http", ParseHttpSource, spec.http));
  PODIUM_TRY(Read(entry, "kafka", ParseKafkaSource, spec.stream));
  PODIUM_TRY(Read(entry, "table", ParseTableSource, spec.outside_table));
  if (spec.outside_table && (has("files") || has("http") || has("kafka"))) {
    return Invalid(spec.outside_table->place, "a bronze table with `table` takes no other source",
                   "give the other source a bronze table of its own");
  }
  PODIUM_TRY(Read(entry, "event_id", TextsOf, spec.event_id));
  PODIUM_TRY(Read(entry, "event_time", TextsOf, spec.event_time));
  PODIUM_TRY(Read(entry, "producer_version", TextsOf, spec.producer_version));
  if (const Yaml* exclude = entry.Find("exclude")) PODIUM_TRY(ReadExclude(*exclude, spec));
  spec.read = PODIUM_TRY(ReadOptionsOf(entry));
  return spec;
}

}  // namespace podium::project
