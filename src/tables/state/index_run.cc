#include "tables/state/index_run.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/hash.h"
#include "io/storage/disk.h"

namespace podium::lake {
namespace {

constexpr size_t kBlockEntries = 256;

/// Seeds every checksum, so that a file of another format fails them all.
constexpr uint64_t kFormatSeed = 1;

template <typename T>
std::string_view BytesOf(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

void AppendNumber(std::string& out, uint64_t number) {
  out += BytesOf(std::span<const uint64_t>(&number, 1));
}

/// Past the end, it gives a number that no count or length can be.
uint64_t TakeNumber(std::string_view& in) {
  uint64_t number = UINT64_MAX;
  in.remove_prefix(in.copy(reinterpret_cast<char*>(&number), sizeof number));
  return number;
}

bool ReadAt(const storage::Descriptor& file, uint64_t offset, void* out, size_t size) {
  return std::cmp_equal(pread(file.get(), out, size, static_cast<off_t>(offset)), size);
}

std::unexpected<Error> Damaged(const std::string& path) {
  return Fail(Code::kCorrupt, path + " is damaged");
}

/// Hashes are spread evenly, so dealing them out by their top bits leaves little to sort.
std::vector<IndexEntry> SortByHash(const std::vector<IndexEntry>& entries) {
  const int bits = std::clamp(static_cast<int>(std::bit_width(entries.size())) - 3, 1, 18);
  std::vector<uint32_t> ends((size_t{1} << bits) + 1);
  for (const IndexEntry& entry : entries) ++ends[(entry.hash >> (64 - bits)) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<IndexEntry> sorted(entries.size());
  for (const IndexEntry& entry : entries) sorted[ends[entry.hash >> (64 - bits)]++] = entry;
  uint32_t start = 0;
  for (const uint32_t end : ends) {
    std::sort(sorted.begin() + start, sorted.begin() + end,
              [](const IndexEntry& a, const IndexEntry& b) { return a.hash < b.hash; });
    start = end;
  }
  return sorted;
}

}  // namespace

IndexRun::IndexRun(std::string path, storage::Descriptor file)
    : path_(std::move(path)), file_(std::move(file)) {}

Result<IndexRun> IndexRun::Write(const std::string& path, const std::vector<CoveredFile>& files,
                                 std::vector<IndexEntry> entries) {
  entries = SortByHash(entries);
  const std::span<const IndexEntry> all(entries);
  std::string header;
  AppendNumber(header, all.size());
  AppendNumber(header, files.size());
  for (const CoveredFile& file : files) {
    AppendNumber(header, file.rows);
    AppendNumber(header, file.path.size());
    header += file.path;
  }
  for (size_t start = 0; start < all.size(); start += kBlockEntries) {
    const auto block = all.subspan(start, std::min(kBlockEntries, all.size() - start));
    AppendNumber(header, block.front().hash);
    AppendNumber(header, Hash64(BytesOf(block), kFormatSeed));
  }

  std::string bytes;
  AppendNumber(bytes, header.size());
  AppendNumber(bytes, Hash64(header, kFormatSeed));
  bytes.append(header).append(BytesOf(all));
  PODIUM_TRY(storage::Disk::Real().CreateFile(path, bytes));
  return Open(path);
}

Result<IndexRun> IndexRun::Open(const std::string& path) {
  IndexRun run(path, storage::Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  if (!run.file_.is_open() || !run.ReadHeader()) return Damaged(path);
  return run;
}

bool IndexRun::ReadHeader() {
  std::array<uint64_t, 2> start{};
  if (!ReadAt(file_, 0, start.data(), sizeof start)) return false;
  const auto [header_size, checksum] = start;
  const off_t file_size = lseek(file_.get(), 0, SEEK_END);
  if (std::cmp_greater(header_size, file_size)) return false;
  std::string header(header_size, '\0');
  if (!ReadAt(file_, sizeof start, header.data(), header.size())) return false;
  if (Hash64(header, kFormatSeed) != checksum) return false;

  std::string_view rest = header;
  blocks_offset_ = sizeof start + header.size();
  entry_count_ = TakeNumber(rest);
  if (entry_count_ > file_size / sizeof(IndexEntry)) return false;
  for (uint64_t left = TakeNumber(rest); left > 0; --left) {
    const uint64_t rows = TakeNumber(rest);
    const uint64_t length = TakeNumber(rest);
    if (rows > UINT32_MAX - row_count_ || length > rest.size()) return false;
    row_count_ += rows;
    files_.push_back({std::string(rest.substr(0, length)), rows});
    rest.remove_prefix(length);
  }
  if (rest.size() != (entry_count_ + kBlockEntries - 1) / kBlockEntries * sizeof(Block))
    return false;
  while (!rest.empty()) blocks_.push_back({TakeNumber(rest), TakeNumber(rest)});
  return true;
}

bool IndexRun::ReadBlock(size_t number, std::vector<IndexEntry>& entries) const {
  const uint64_t first = number * kBlockEntries;
  entries.resize(std::min(kBlockEntries, entry_count_ - first));
  const std::span<const IndexEntry> block(entries);
  return ReadAt(file_, blocks_offset_ + (first * sizeof(IndexEntry)), entries.data(),
                block.size_bytes()) &&
         Hash64(BytesOf(block), kFormatSeed) == blocks_[number].checksum &&
         std::ranges::all_of(block,
                             [&](const IndexEntry& entry) { return entry.row < row_count_; });
}

Result<std::vector<uint32_t>> IndexRun::Find(std::span<const uint64_t> hashes) const {
  std::vector<uint32_t> rows;
  std::vector<IndexEntry> entries;
  size_t loaded = blocks_.size();
  for (const uint64_t hash : hashes) {
    // Equal hashes may start in the block before the first that opens with one.
    size_t number =
        std::ranges::lower_bound(blocks_, hash, {}, &Block::first_hash) - blocks_.begin();
    if (number > 0) --number;
    for (; number < blocks_.size() && blocks_[number].first_hash <= hash; ++number) {
      if (number != loaded && !ReadBlock(number, entries)) return Damaged(path_);
      loaded = number;
      const auto matches = std::ranges::equal_range(
          entries, hash, {}, [](const IndexEntry& entry) -> uint64_t { return entry.hash; });
      for (const IndexEntry& entry : matches) rows.push_back(entry.row);
    }
  }
  return rows;
}

Result<std::vector<IndexEntry>> IndexRun::ReadAll() const {
  std::vector<IndexEntry> all;
  std::vector<IndexEntry> entries;
  for (size_t number = 0; number < blocks_.size(); ++number) {
    if (!ReadBlock(number, entries)) return Damaged(path_);
    all.insert(all.end(), entries.begin(), entries.end());
  }
  return all;
}

}  // namespace podium::lake
