#include "stages/bronze/stream_settings.h"

#include <filesystem>

#include "base/text.h"
#include "inputs/streams/log_reader.h"

namespace podium::bronze {

std::string LogFolder(const project::Settings& settings, const project::TableName& table) {
  return Format("{}/.podium/wal/{}", settings.folder, table.name);
}

Result<void> CheckEachLogHasATable(const project::Project& project) {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(LogFolder(project.settings, {}), ignored)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory(ignored) ||
        project.FindBronze(project::TableName::Of(TableRole::kBronze, name)) != nullptr)
      continue;
    if (PODIUM_TRY(streams::ListLogFiles(entry.path())).empty()) continue;
    return Fail(Code::kNotFound,
                Format("podium.yaml has no bronze.{0} for those in .podium/wal/{0}; declare it "
                       "again, or move its files to another table's folder",
                       name));
  }
  return {};
}

}  // namespace podium::bronze
