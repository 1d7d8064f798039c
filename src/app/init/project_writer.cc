#include "app/init/project_writer.h"

#include <filesystem>

#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::init {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIgnoreFile = ".gitignore";

/// What stands where `name` or one of its folders has to go. Empty if nothing does.
fs::path FindObstacle(const fs::path& folder, const std::string& name) {
  std::error_code ignored;
  fs::path path = folder;
  for (const fs::path& part : fs::path(name)) {
    if (fs::exists(path, ignored) && !fs::is_directory(path, ignored)) return path;
    path /= part;
  }
  return fs::exists(fs::symlink_status(path, ignored)) ? path : fs::path();
}

}  // namespace

Result<ProjectWriter> ProjectWriter::Open(const std::string& folder,
                                          const std::vector<std::string>& names) {
  ProjectWriter writer(folder.empty() ? "." : folder);
  for (const std::string& name : names) {
    const fs::path obstacle = FindObstacle(writer.folder_, name);
    if (obstacle.empty()) continue;
    return Fail(Code::kUsage, Format("{} already exists", obstacle.lexically_normal().string()),
                "name a new folder, as in `podium init my-project`");
  }
  if (FindObstacle(writer.folder_, kIgnoreFile).empty()) {
    PODIUM_TRY(writer.Write(kIgnoreFile, "/lake/\n/.podium/\n"));
  } else {
    writer.created_.notes.emplace_back(
        ".gitignore was left as it is: add lake/ and .podium/ to it");
  }
  return writer;
}

Result<void> ProjectWriter::Write(const std::string& name, std::string_view bytes) {
  return storage::Disk::Real().CreateFile(PODIUM_TRY(Prepare(name)), bytes);
}

Result<void> ProjectWriter::Copy(const std::string& from, const std::string& name) {
  const std::string path = PODIUM_TRY(Prepare(name));
  std::error_code error;
  if (fs::copy_file(from, path, error)) return {};
  return Fail(Code::kIo, Format("cannot copy {} to {}: {}", from, path, error.message()));
}

Result<std::string> ProjectWriter::Prepare(const std::string& name) {
  const fs::path path = fs::path(folder_) / name;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) {
    return Fail(Code::kIo,
                Format("cannot create {}: {}", path.parent_path().string(), error.message()));
  }
  created_.files.push_back(name);
  return path.string();
}

}  // namespace podium::init
