// A run of a record index, whose header's checksum is put right here.

#include "base/hash.h"
#include "io/storage/disk.h"
#include "support/temp_folder.h"
#include "tables/iceberg/bytes.h"
#include "tables/state/index_run.h"
#include "target.h"

namespace podium::fuzz {

using Run = lake::IndexRun<lake::IndexEntry>;

std::vector<std::string> Seeds() {
  const testing::TempFolder folder;
  const auto entries = [](uint64_t, uint64_t) -> Result<std::vector<lake::IndexEntry>> {
    return std::vector<lake::IndexEntry>{{1, 0}, {2, 1}, {2, 2}};
  };
  const auto run = Run::Write(folder.path() + "/run", {{"a", 1}, {"b", 2}}, 3, 1, entries);
  return {storage::ReadFile(run.value().path()).value()};
}

void Try(std::string_view input) {
  std::string bytes(input);
  if (bytes.size() >= 16) {
    const std::string_view header = input.substr(16, iceberg::FromLittleEndian<uint64_t>(input));
    bytes.replace(8, 8, iceberg::ToLittleEndian(Hash64(header, 2)));
  }
  const MemoryFile file(bytes);
  const Result<Run> run = Run::Open(file.path());
  if (!run) return;
  uint64_t rows = 0;
  for (const lake::CoveredFile& covered : run->files()) rows += covered.rows;
  if (const auto found = run->Find(std::vector<uint64_t>{1, 2, UINT64_MAX})) {
    for (const lake::IndexEntry& entry : *found) PODIUM_CHECK(entry.row < rows);
  }
  if (const auto entries = run->Read(0, UINT64_MAX)) {
    for (const lake::IndexEntry& entry : *entries) PODIUM_CHECK(entry.row < rows);
  }
}

}  // namespace podium::fuzz
