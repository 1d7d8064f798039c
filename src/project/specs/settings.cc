#include "project/specs/settings.h"

#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "project/specs/storage_settings.h"
#include "project/yaml/byte_size.h"
#include "project/yaml/fields.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

namespace fs = std::filesystem;

Result<double> PriceOf(const Yaml& value) {
  const std::string text = PODIUM_TRY(TextOf(value));
  double price = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, price).ptr == end && price >= 0 && price < 1e9)
    return price;
  return WrongShape(value, "a price in dollars", "write a number alone, such as `6.25`");
}

Result<std::string> WebhookOf(const Yaml& value) {
  std::string url = PODIUM_TRY(LiteralOf(value));
  if (url.empty() || url.starts_with("http://") || url.starts_with("https://")) return url;
  return WrongShape(value, "a URL", "start it with `https://` or `http://`");
}

/// The value is not repeated, since it may hold a password.
Result<std::string> OnlineStoreOf(const Yaml& value) {
  std::string url = PODIUM_TRY(TextOf(value));
  if (url == "embedded") return "";
  if (url.starts_with("redis://") || url.starts_with("rediss://")) return url;
  return Invalid(value.place(), "`online` must be `embedded` or a Redis URL",
                 "write it like `redis://localhost:6379`; Valkey takes the same");
}

Result<SparkSettings> SparkOf(const Yaml& value) {
  PODIUM_TRY(CheckKeys(value, "`spark`", {"master", "conf", "python", "executor_podium"}));
  SparkSettings spark;
  PODIUM_TRY(Read(value, "master", TextOf, spark.master));
  PODIUM_TRY(Read(value, "python", TextOf, spark.python));
  PODIUM_TRY(Read(value, "executor_podium", TextOf, spark.executor_podium));
  if (const Yaml* conf = value.Find("conf")) {
    PODIUM_TRY(ExpectMap(*conf, "spark.executor.memory: 8g"));
    for (const Yaml& entry : conf->children) {
      spark.conf.emplace_back(entry.key, PODIUM_TRY(LiteralOf(entry)));
    }
  }
  return spark;
}

Result<std::string> FindFolder(const std::string& folder) {
  std::error_code error;
  const fs::path path = fs::canonical(folder.empty() ? "." : folder, error);
  if (!error && fs::exists(path / kProjectFile, error)) return path.string();
  const bool is_misnamed = !error && fs::exists(path / "podium.yml", error);
  return Fail(Code::kInvalidProject,
              Format("there is no {} in {}", kProjectFile, path.empty() ? folder : path.string()),
              is_misnamed ? "rename podium.yml to podium.yaml"
                          : "create a project with `podium init`, or name one with `-C DIR`");
}

Result<std::string> FindLake(const Yaml& root, const std::string& folder) {
  std::string written = "lake";
  PODIUM_TRY(Read(root, "lake", PathOrUrlOf, written));
  if (written.contains("://")) return RemoteLakeOf(*root.Find("lake"), written);
  const Place place = (root.Find("lake") != nullptr ? *root.Find("lake") : root).place();

  std::error_code error;
  fs::path lake = fs::weakly_canonical(fs::path(folder) / written, error);
  const std::string hint = "give it a folder of its own, as in `lake: lake`";
  if (error) {
    return Invalid(place, Format("cannot use `{}` as the lake: {}", written, error.message()),
                   hint);
  }
  if (!lake.has_filename()) lake = lake.parent_path();
  if (lake == lake.root_path()) return Invalid(place, "the lake cannot be `/`", hint);
  if (lake == folder) return Invalid(place, "the lake cannot be the project's own folder", hint);
  if (fs::is_regular_file(lake, error)) {
    return Invalid(place, Format("the lake `{}` is a file", written), hint);
  }
  return lake.string();
}

}  // namespace

Registry<SectionParser>& SectionParsers() {
  static Registry<SectionParser> parsers;
  return parsers;
}

Result<ProjectFile> ReadProjectFile(const std::string& folder) {
  Settings settings{.folder = PODIUM_TRY(FindFolder(folder))};
  const std::string source = PODIUM_TRY(ReadSource(settings.folder, kProjectFile));
  Yaml root = PODIUM_TRY(ParseYaml(source));
  Names keys = {"lake",
                "catalog",
                "online",
                "memory_limit",
                "max_scan",
                "scan_price_per_tb",
                "storage_price_per_gb_month",
                "on_failure",
                "bronze",
                "silver",
                "gold",
                "features",
                "ranking",
                "spark"};
  keys.append_range(SectionParsers().Names());
  PODIUM_TRY(CheckKeys(root, "the project", keys));
  settings.lake = PODIUM_TRY(FindLake(root, settings.folder));
  if (const Yaml* catalog = root.Find("catalog")) PODIUM_TRY(ReadCatalog(*catalog, settings));
  PODIUM_TRY(Read(root, "memory_limit", BytesOf, settings.memory_limit_bytes));
  PODIUM_TRY(Read(root, "max_scan", BytesOf, settings.max_scan_bytes));
  PODIUM_TRY(Read(root, "scan_price_per_tb", PriceOf, settings.scan_price_per_tb));
  PODIUM_TRY(Read(root, "online", OnlineStoreOf, settings.online));
  PODIUM_TRY(
      Read(root, "storage_price_per_gb_month", PriceOf, settings.storage_price_per_gb_month));
  PODIUM_TRY(Read(root, "on_failure", WebhookOf, settings.on_failure));
  PODIUM_TRY(Read(root, "spark", SparkOf, settings.spark));
  for (const Yaml& entry : root.children) {
    const SectionParser* parse = SectionParsers().Find(entry.key);
    if (parse != nullptr) settings.sections[entry.key] = PODIUM_TRY((*parse)(entry));
  }
  return ProjectFile{std::move(settings), std::move(root)};
}

}  // namespace podium::project
