#include "project/settings.h"

#include <array>
#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "project/fields.h"
#include "project/source_text.h"

namespace podium::project {
namespace {

namespace fs = std::filesystem;

constexpr auto kByteUnits = std::to_array<std::pair<std::string_view, double>>({
    {"kb", 1e3},
    {"mb", 1e6},
    {"gb", 1e9},
    {"tb", 1e12},
    {"kib", 0x1p10},
    {"mib", 0x1p20},
    {"gib", 0x1p30},
    {"tib", 0x1p40},
});

Result<int64_t> BytesOf(const Yaml& value) {
  const std::string text = PODIUM_TRY(TextOf(value));
  double number = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  for (const auto& [unit, size] : kByteUnits) {
    const double bytes = number * size;
    if (ToLower(Trim(rest)) == unit && bytes >= 1 && bytes < 0x1p62) {
      return static_cast<int64_t>(bytes);
    }
  }
  return WrongShape(value, "a size", "write it like `2GB` or `512MiB`");
}

Result<std::string> WebhookOf(const Yaml& value) {
  std::string url = PODIUM_TRY(LiteralOf(value));
  if (url.empty() || url.starts_with("http://") || url.starts_with("https://")) return url;
  return WrongShape(value, "a URL", "start it with `https://` or `http://`");
}

Result<std::string> FindFolder(const std::string& folder) {
  std::error_code error;
  const fs::path path = fs::canonical(folder.empty() ? "." : folder, error);
  if (!error && fs::exists(path / kProjectFile, error)) return path.string();
  const bool is_misnamed = !error && fs::exists(path / "podium.yml", error);
  return Invalid({kProjectFile},
                 Format("there is no such file in {}", path.empty() ? folder : path.string()),
                 is_misnamed ? "rename podium.yml to podium.yaml"
                             : "create a project with `podium init`, or name one with `-C DIR`");
}

Result<std::string> FindLake(const Yaml& root, const std::string& folder) {
  std::string written = "lake";
  PODIUM_TRY(Read(root, "lake", LocalPathOf, written));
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

Result<void> CheckCatalog(const Yaml& root) {
  const Yaml* catalog = root.Find("catalog");
  if (catalog == nullptr || PODIUM_TRY(TextOf(*catalog)) == "sqlite") return {};
  // The value is not repeated, since it may hold a password.
  return Invalid(catalog->place(), "only the SQLite catalog is available yet",
                 "remove `catalog` to use catalog.db in the lake");
}

}  // namespace

Result<ProjectFile> ReadProjectFile(const std::string& folder) {
  Settings settings{.folder = PODIUM_TRY(FindFolder(folder))};
  const std::string source = PODIUM_TRY(ReadSource(settings.folder, kProjectFile));
  Yaml root = PODIUM_TRY(ParseYaml(source));
  PODIUM_TRY(CheckKeys(root, "the project",
                       {"lake", "catalog", "online", "memory_limit", "on_failure", "bronze",
                        "silver", "gold", "features", "ranking"}));
  settings.lake = PODIUM_TRY(FindLake(root, settings.folder));
  PODIUM_TRY(CheckCatalog(root));
  PODIUM_TRY(Read(root, "memory_limit", BytesOf, settings.memory_limit_bytes));
  PODIUM_TRY(Read(root, "on_failure", WebhookOf, settings.on_failure));
  return ProjectFile{std::move(settings), std::move(root)};
}

}  // namespace podium::project
