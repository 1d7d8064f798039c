#include "app/server/token.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/random.h"
#include "base/text.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"
#include "project/yaml/source_text.h"

namespace podium::server {
namespace {

namespace fs = std::filesystem;

/// Empty if there is none. A copy or a restore may have left the file open to others.
Result<std::string> ReadToken(const std::string& path) {
  const Result<std::string> text = storage::ReadFile(path);
  if (!text && text.error().code == Code::kNotFound) return "";
  std::string token(Trim(PODIUM_TRY(text)));
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
                                           chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0)) {
    return storage::SystemError("keep others from reading", path);
  }
  return token;
}

Result<std::string> ReadOrMakeToken(const std::string& folder) {
  PODIUM_TRY(storage::Disk::Real().CreateFolder(folder));
  const storage::Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.is_open() || flock(lock.get(), LOCK_EX) != 0) {
    return storage::SystemError("lock", folder);
  }
  const std::string path = folder + "/token";
  std::string token = PODIUM_TRY(ReadToken(path));
  if (!token.empty()) return token;
  token = Format("{:016x}{:016x}{:016x}", RandomBits(), RandomBits(), RandomBits());
  PODIUM_TRY(storage::WritePrivateFile(path, token + "\n"));
  return token;
}

}  // namespace

Result<std::string> TokenOf(const std::string& folder) {
  const char* variable = std::getenv("PODIUM_TOKEN");
  const std::string_view given = Trim(variable != nullptr ? variable : "");
  if (!given.empty()) return std::string(given);
  std::error_code ignored;
  if (!fs::exists(fs::path(folder) / project::kProjectFile, ignored)) {
    return Fail(Code::kInvalidProject,
                Format("there is no {} in {}", project::kProjectFile, folder),
                "name the project with `-C DIR`");
  }
  Result<std::string> token = ReadOrMakeToken(fs::path(folder) / ".podium");
  if (!token) token.error().hint = "run it as the project's owner, or set PODIUM_TOKEN";
  return token;
}

}  // namespace podium::server
