#include <filesystem>

#include "base/text.h"
#include "io/storage/disk.h"
#include "project/rankings/rankings.h"
#include "project/specs/settings.h"

namespace podium::project {
namespace {

constexpr int64_t kMostModelBytes = 100'000'000;

std::string PathIn(const std::string& folder, const std::string& written) {
  return std::filesystem::path(folder) / written;
}

}  // namespace

Result<ModelFile> ReadModelFile(const Yaml& value, const Project& project) {
  ModelFile file{PODIUM_TRY(PathOrUrlOf(value)), value.place()};
  if (file.path.contains("://")) {
    return Invalid(file.place, "`model` must be a local file", "copy it into the project's folder");
  }
  const std::string path = PathIn(project.settings.folder, file.path);
  std::error_code problem;
  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path, problem));
  if (problem) {
    return Invalid(file.place,
                   Format("cannot read the model `{}`: {}", file.path, problem.message()),
                   "give a LightGBM file's path from the project's folder; until there is one, "
                   "use `score` or `learn`");
  }
  if (bytes > kMostModelBytes) {
    return Invalid(file.place,
                   Format("the model `{}` has {}, and the limit is {}", file.path,
                          HumanBytes(bytes), HumanBytes(kMostModelBytes)),
                   "train it with fewer trees or leaves");
  }
  Result<std::string> text = storage::ReadFile(path);
  if (!text) return Invalid(file.place, text.error().message, text.error().hint);
  file.text = *std::move(text);
  return file;
}

std::vector<std::string> ModelFilesOf(const std::string& folder) {
  const Result<ProjectFile> file = ReadProjectFile(folder);
  const Yaml* rankings = file ? file->root.Find("ranking") : nullptr;
  if (rankings == nullptr) return {};
  std::vector<std::string> paths;
  for (const Yaml& ranking : rankings->children) {
    const Yaml* model = ranking.Find("model");
    if (model == nullptr) continue;
    if (const auto path = PathOrUrlOf(*model))
      paths.push_back(PathIn(file->settings.folder, *path));
  }
  return paths;
}

}  // namespace podium::project
