#include <filesystem>

#include "base/pack.h"
#include "io/storage/scratch_folder.h"
#include "stages/bronze/batch_source.h"
#include "stages/bronze/files/parquet_records.h"

namespace podium::bronze {
namespace {

/// All that a task's source refers to.
struct Owned {
  explicit Owned(const std::string& temporary_folder) : scratch(temporary_folder) {}

  storage::ScratchFolder scratch;
  files::OpenContext open_context = MakeOpenContext(scratch.path());
  step::Meter meter;
  project::BronzeSpec source;
  std::vector<Candidate> files;
  std::optional<BatchSource> rows;
};

}  // namespace

Result<sql::Made> BatchSource::Make(sql::Engine& /*engine*/, std::string_view recipe) {
  std::error_code ignored;
  const auto owned = std::make_shared<Owned>(std::filesystem::temp_directory_path(ignored));
  project::BronzeSpec& source = owned->source;
  Stamp stamp;
  Unpack(recipe, source.read, source.event_id, source.event_time, source.producer_version, stamp,
         owned->files);
  owned->rows.emplace(owned->meter, source, owned->open_context, owned->files, stamp);
  return std::shared_ptr<sql::RowSource>(owned, &*owned->rows);
}

std::vector<std::string> BatchSource::Recipes(int64_t bytes_per_task) const {
  std::vector<std::string> recipes;
  for (Stamp stamp = stamp_; stamp.files_before < files_.size();) {
    std::vector<Candidate> share;
    int64_t bytes = 0;
    for (const Candidate& next : std::span(files_).subspan(stamp.files_before)) {
      bytes += next.file.size;
      if (!share.empty() && bytes > bytes_per_task) break;
      share.push_back(next);
    }
    recipes.push_back(Pack(source_.read, source_.event_id, source_.event_time,
                           source_.producer_version, stamp, share));
    stamp.files_before += share.size();
  }
  return recipes;
}

Result<std::string> BatchSource::Report() { return Pack(TakeReadings()); }

void BatchSource::Absorb(std::string_view report) {
  std::vector<FileReading> readings;
  Unpack(report, readings);
  read_in_tasks_.append_range(readings);
}

}  // namespace podium::bronze
