#include "project/specs/settings.h"

#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "io/storage/object_service.h"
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
  if (OnlineSchemes().FindByScheme(url) != nullptr) return url;
  const auto example = [](const std::string& scheme) { return *OnlineSchemes().Find(scheme); };
  return Invalid(
      value.place(), "`online` must be `embedded` or an online store's URL",
      Format("write it like `{}`", JoinEach(OnlineSchemes().Names(), "` or `", example)));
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

/// The root of a lake in a bucket, with no closing slash.
Result<std::string> RemoteLakeOf(const Place& place, std::string written) {
  const storage::ObjectService::Names names = storage::ServiceOf(written)->names();
  while (written.ends_with('/')) written.pop_back();
  const std::string path = written.substr(written.find("://") + 3) + "/";
  // Engines disagree on what these mean in a location.
  if (path.find_first_of("*?[\\#") != std::string::npos || path.contains("//") ||
      path.contains("/./") || path.contains("/../")) {
    return Invalid(
        place,
        Format("a lake on {} cannot have `*?[\\#`, `//` or a folder of dots in its prefix",
               names.title),
        Format("choose a plainer prefix, as in `{}://BUCKET/lake`", names.scheme));
  }
  return written;
}

Result<std::string> FindLake(const Yaml& root, const std::string& folder,
                             const std::string& written) {
  const Place place = (root.Find("lake") != nullptr ? *root.Find("lake") : root).place();
  if (written.contains("://")) return RemoteLakeOf(place, written);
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

Registry<std::string>& OnlineSchemes() {
  static Registry<std::string> schemes;
  return schemes;
}

Registry<SectionParser>& SectionParsers() {
  static Registry<SectionParser> parsers;
  return parsers;
}

Result<ProjectFile> ReadProjectFile(const std::string& folder) {
  Settings settings{.folder = PODIUM_TRY(FindFolder(folder))};
  const std::string source = PODIUM_TRY(ReadSource(settings.folder, kProjectFile));
  Yaml root = PODIUM_TRY(ParseYaml(source));
  std::string lake = "lake";
  Keys keys = {{"lake", PathOrUrlOf, lake},
               {"catalog", ReadCatalog, settings},
               {"online", OnlineStoreOf, settings.online},
               {"memory_limit", BytesOf, settings.memory_limit_bytes},
               {"max_scan", BytesOf, settings.max_scan_bytes},
               {"scan_price_per_tb", PriceOf, settings.scan_price_per_tb},
               {"storage_price_per_gb_month", PriceOf, settings.storage_price_per_gb_month},
               {"on_failure", WebhookOf, settings.on_failure}};
  keys.insert(keys.end(), {"bronze", "silver", "gold", "features", "ranking", "experiments"});
  for (const std::string& name : SectionParsers().Names()) {
    keys.emplace_back(name, *SectionParsers().Find(name), settings.sections[name]);
  }
  PODIUM_TRY(ReadKeys(root, "the project", keys));
  settings.lake = PODIUM_TRY(FindLake(root, settings.folder, lake));
  return ProjectFile{std::move(settings), std::move(root)};
}

}  // namespace podium::project
