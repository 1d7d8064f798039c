#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/storage/object_service.h"
#include "stages/bronze/files/ledger.h"
#include "stages/bronze/files/source_files.h"
#include "stages/bronze/ingest.h"

namespace podium::bronze {
namespace {

/// The folder above a glob's first wildcard, or all of a glob that has none.
std::string FixedPart(const std::string& glob) {
  const size_t wildcard = glob.find_first_of("*?[");
  std::string fixed =
      wildcard == std::string::npos ? glob : glob.substr(0, glob.rfind('/', wildcard) + 1);
  if (fixed.size() > 1 && fixed.ends_with('/')) fixed.pop_back();
  return fixed;
}

}  // namespace

Result<std::vector<Error>> FindVanishedFolders(lake::Lake& lake, const project::Settings& settings,
                                               const project::BronzeSpec& source) {
  std::vector<std::string> missing;
  for (const std::string& glob : source.files) {
    // A bucket has no folders, and a missing one fails the listing.
    const std::string fixed = FixedPart(glob);
    std::error_code ignored;
    if (storage::IsRemote(glob) ||
        std::filesystem::exists(FileKey(settings.folder, fixed), ignored)) {
      continue;
    }
    missing.push_back(fixed);
  }
  if (missing.empty()) return {};
  const lake::TablePtr table = PODIUM_TRY(lake.Find(LedgerName(source.table.name)));
  if (table == nullptr) return {};
  const Ledger ledger = PODIUM_TRY(ReadLedger(*table, settings.folder));

  std::vector<Error> problems;
  const bool all_are_missing = missing.size() == source.files.size();
  for (const std::string& fixed : missing) {
    const std::string key = FileKey(settings.folder, fixed);
    const bool had_files = std::ranges::any_of(ledger, [&](const auto& known) {
      return all_are_missing || known.first == key || known.first.starts_with(key + "/");
    });
    if (!had_files) continue;
    problems.push_back({Code::kNotFound,
                        Format("`{}` does not exist, so no files can arrive from there", fixed),
                        "restore or mount it, or correct the source's `files`"});
  }
  return problems;
}

}  // namespace podium::bronze
