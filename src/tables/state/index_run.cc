#include "tables/state/index_run.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>

#include "base/hash.h"
#include "io/storage/disk.h"

namespace podium::lake {
namespace {

/// On average. A bucket's filter then passes one absent hash in 200.
constexpr uint64_t kBucketEntries = 32;

/// Skipping fewer bytes than this saves less than another read costs.
constexpr uint64_t kLeastSkippedBytes = 2048;
constexpr uint64_t kMostBytesPerRead = 256 << 10;

/// Seeds the header's checksum, so that a file of another format fails it.
constexpr uint64_t kFormatSeed = 2;
constexpr uint64_t kHeaderOffset = 16;

using WideHash = unsigned __int128;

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
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(file.get(), static_cast<char*>(out) + done, size - done,
                                static_cast<off_t>(offset + done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool WriteAt(const storage::Descriptor& file, uint64_t offset, std::string_view bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(file.get(), bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(offset + done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

struct Extent {
  uint64_t start;
  uint64_t end;
};

/// Hands `visit` each item with the `T`s in its extent of the file, until it returns false. The
/// extents ascend, and neighbours are read together.
template <typename T, typename Item, typename ExtentOf, typename Visit>
bool ReadExtents(const storage::Descriptor& file, std::span<Item> items, ExtentOf extent_of,
                 Visit visit) {
  std::vector<T> buffer;
  for (size_t at = 0; at < items.size();) {
    Extent read = extent_of(items[at]);
    size_t end = at + 1;
    for (; end < items.size() && read.end - read.start < kMostBytesPerRead; ++end) {
      const Extent next = extent_of(items[end]);
      if (next.start < read.end || next.start - read.end >= kLeastSkippedBytes) break;
      read.end = next.end;
    }
    buffer.resize(std::max(buffer.size(), (read.end - read.start) / sizeof(T)));
    if (!ReadAt(file, read.start, buffer.data(), read.end - read.start)) return false;
    for (; at < end; ++at) {
      const Extent own = extent_of(items[at]);
      const std::span<const T> values(buffer.data() + ((own.start - read.start) / sizeof(T)),
                                      (own.end - own.start) / sizeof(T));
      if (!visit(items[at], values)) return false;
    }
  }
  return true;
}

std::unexpected<Error> Damaged(const std::string& path) {
  return Fail(Code::kCorrupt, path + " is damaged");
}

}  // namespace

template <typename Entry>
struct IndexRun<Entry>::Bucket {
  uint32_t first_entry = 0;
  uint32_t entry_count = 0;
  std::array<uint64_t, 6> filter{};  ///< A hash has one bit in each word.
  uint32_t entries_checksum = 0;
  uint32_t checksum = 0;  ///< Of all the above.

  static uint64_t Bit(uint64_t hash, size_t word) {
    return uint64_t{1} << (hash >> (6 * word) & 63);
  }

  void Add(uint64_t hash) {
    for (size_t word = 0; word < filter.size(); ++word) filter[word] |= Bit(hash, word);
  }

  [[nodiscard]] bool MayHave(uint64_t hash) const {
    uint64_t missing = 0;
    for (size_t word = 0; word < filter.size(); ++word) missing |= ~filter[word] & Bit(hash, word);
    return missing == 0;
  }

  [[nodiscard]] uint32_t Checksum(uint64_t seed) const {
    return Hash64({reinterpret_cast<const char*>(this), offsetof(Bucket, checksum)}, seed);
  }
};

/// A bucket to read, and the hashes that are looked for in it.
template <typename Entry>
struct IndexRun<Entry>::Probe {
  uint64_t number = 0;
  std::span<const uint64_t> hashes;
  Bucket bucket;
};

template <typename Entry>
IndexRun<Entry>::IndexRun(std::string path, storage::Descriptor file)
    : path_(std::move(path)), file_(std::move(file)) {}

/// `layout` is the header after its first number.
template <typename Entry>
bool IndexRun<Entry>::SetLayout(std::string_view layout) {
  buckets_offset_ = kHeaderOffset + sizeof entry_count_ + layout.size();
  seed_ = Hash64(layout);
  bucket_count_ = TakeNumber(layout);
  while (!layout.empty()) {
    const uint64_t rows = TakeNumber(layout);
    const uint64_t length = TakeNumber(layout);
    if (rows > UINT32_MAX - rows_ || length > layout.size()) return false;
    rows_ += rows;
    files_.push_back({std::string(layout.substr(0, length)), rows});
    layout.remove_prefix(length);
  }
  return bucket_count_ > 0 && bucket_count_ <= UINT32_MAX;
}

template <typename Entry>
uint64_t IndexRun<Entry>::BucketOf(uint64_t hash) const {
  return (WideHash{hash} * bucket_count_) >> 64;
}

template <typename Entry>
uint64_t IndexRun<Entry>::EntryOffset(uint64_t entry) const {
  return buckets_offset_ + (bucket_count_ * sizeof(Bucket)) + (entry * sizeof(Entry));
}

template <typename Entry>
Result<IndexRun<Entry>> IndexRun<Entry>::Write(const std::string& path,
                                               const std::vector<CoveredFile>& files,
                                               uint64_t expected, uint64_t parts,
                                               const EntrySource& source) {
  std::string layout;
  AppendNumber(layout, (expected / kBucketEntries) + 1);
  for (const CoveredFile& file : files) {
    AppendNumber(layout, file.rows);
    AppendNumber(layout, file.path.size());
    layout += file.path;
  }
  IndexRun run(
      path, storage::Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)));
  if (!run.file_.is_open()) return storage::SystemError("write", path);
  PODIUM_CHECK(run.SetLayout(layout));

  const uint64_t buckets = run.bucket_count_;
  const auto lowest_hash = [&](uint64_t bucket) {
    return static_cast<uint64_t>(((WideHash{bucket} << 64) + buckets - 1) / buckets);
  };
  const uint64_t step = (buckets + parts - 1) / parts;

  for (uint64_t first = 0; first < buckets; first += step) {
    const uint64_t count = std::min(step, buckets - first);
    // Past the last bucket the hash wraps to zero.
    const std::vector<Entry> entries =
        PODIUM_TRY(source(lowest_hash(first), lowest_hash(first + count) - 1));
    if (!run.WriteBuckets(first, count, run.entry_count_, entries))
      return storage::SystemError("write", path);
    run.entry_count_ += entries.size();
  }

  // The header goes last, so that a run that was cut short does not open.
  std::string header;
  AppendNumber(header, run.entry_count_);
  header += layout;
  std::string start;
  AppendNumber(start, header.size());
  AppendNumber(start, Hash64(header, kFormatSeed));
  if (!WriteAt(run.file_, 0, start + header)) return storage::SystemError("write", path);
  return run;
}

template <typename Entry>
bool IndexRun<Entry>::WriteBuckets(uint64_t first, uint64_t count, uint64_t first_entry,
                                   std::span<const Entry> entries) const {
  std::vector<uint32_t> next(count);
  for (const Entry& entry : entries) ++next[BucketOf(entry.hash) - first];
  std::vector<Bucket> buckets(count);
  for (uint32_t i = 0, start = 0; i < count; start += buckets[i++].entry_count) {
    buckets[i].first_entry = first_entry + start;
    buckets[i].entry_count = std::exchange(next[i], start);
  }
  const auto memory = std::make_unique_for_overwrite<Entry[]>(entries.size());
  for (const Entry& entry : entries) memory[next[BucketOf(entry.hash) - first]++] = entry;

  const std::span<const Entry> dealt(memory.get(), entries.size());
  for (uint64_t number = first; Bucket& bucket : buckets) {
    const auto own = dealt.subspan(bucket.first_entry - first_entry, bucket.entry_count);
    for (const Entry& entry : own) bucket.Add(entry.hash);
    bucket.entries_checksum = Hash64(BytesOf(own));
    bucket.checksum = bucket.Checksum(seed_ + number++);
  }
  return WriteAt(file_, buckets_offset_ + (first * sizeof(Bucket)),
                 BytesOf(std::span<const Bucket>(buckets))) &&
         WriteAt(file_, EntryOffset(first_entry), BytesOf(dealt));
}

template <typename Entry>
Result<IndexRun<Entry>> IndexRun<Entry>::Open(const std::string& path) {
  IndexRun run(path, storage::Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  if (!run.file_.is_open() || !run.ReadHeader()) return Damaged(path);
  return run;
}

template <typename Entry>
bool IndexRun<Entry>::ReadHeader() {
  std::array<uint64_t, 2> start{};
  if (!ReadAt(file_, 0, start.data(), kHeaderOffset)) return false;
  const auto [header_size, checksum] = start;
  const off_t file_size = lseek(file_.get(), 0, SEEK_END);
  if (std::cmp_greater(header_size, file_size)) return false;
  std::string header(header_size, '\0');
  if (!ReadAt(file_, kHeaderOffset, header.data(), header.size())) return false;
  if (Hash64(header, kFormatSeed) != checksum) return false;

  std::string_view rest = header;
  entry_count_ = TakeNumber(rest);
  return SetLayout(rest) && entry_count_ <= rows_ &&
         std::cmp_equal(EntryOffset(entry_count_), file_size);
}

template <typename Entry>
bool IndexRun<Entry>::ReadBuckets(std::span<Probe> probes) const {
  const auto extent_of = [&](const Probe& probe) {
    const uint64_t start = buckets_offset_ + (probe.number * sizeof(Bucket));
    return Extent{start, start + sizeof(Bucket)};
  };
  return ReadExtents<Bucket>(
      file_, probes, extent_of, [&](Probe& probe, std::span<const Bucket> read) {
        const Bucket& bucket = probe.bucket = read.front();
        return bucket.Checksum(seed_ + probe.number) == bucket.checksum &&
               uint64_t{bucket.first_entry} + bucket.entry_count <= entry_count_;
      });
}

template <typename Entry>
bool IndexRun<Entry>::ReadEntries(
    std::span<const Probe> probes,
    const std::function<void(const Probe&, std::span<const Entry>)>& visit) const {
  const auto extent_of = [&](const Probe& probe) {
    const uint64_t first = probe.bucket.first_entry;
    return Extent{EntryOffset(first), EntryOffset(first + probe.bucket.entry_count)};
  };
  const auto is_of_run = [&](const Entry& entry) { return entry.row < rows_; };
  return ReadExtents<Entry>(
      file_, probes, extent_of, [&](const Probe& probe, std::span<const Entry> entries) {
        if (static_cast<uint32_t>(Hash64(BytesOf(entries))) != probe.bucket.entries_checksum ||
            !std::ranges::all_of(entries, is_of_run)) {
          return false;
        }
        visit(probe, entries);
        return true;
      });
}

template <typename Entry>
Result<std::vector<Entry>> IndexRun<Entry>::Find(std::span<const uint64_t> hashes) const {
  std::vector<Probe> probes;
  probes.reserve(std::min<uint64_t>(hashes.size(), bucket_count_));
  for (size_t at = 0, end = 0; at < hashes.size(); at = end) {
    const uint64_t number = BucketOf(hashes[at]);
    while (end < hashes.size() && BucketOf(hashes[end]) == number) ++end;
    probes.push_back({number, hashes.subspan(at, end - at)});
  }
  if (!ReadBuckets(probes)) return Damaged(path_);
  std::erase_if(probes, [](const Probe& probe) {
    return std::ranges::none_of(probe.hashes,
                                [&](uint64_t hash) { return probe.bucket.MayHave(hash); });
  });

  std::vector<Entry> found;
  const auto keep_matches = [&](const Probe& probe, std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      const uint64_t hash = entry.hash;
      if (probe.hashes.size() == 1 ? hash == probe.hashes.front()
                                   : std::ranges::binary_search(probe.hashes, hash)) {
        found.push_back(entry);
      }
    }
  };
  if (!ReadEntries(probes, keep_matches)) return Damaged(path_);
  return found;
}

template <typename Entry>
Result<std::vector<Entry>> IndexRun<Entry>::Read(uint64_t low, uint64_t high) const {
  std::vector<Probe> probes(BucketOf(high) - BucketOf(low) + 1);
  for (uint64_t number = BucketOf(low); Probe& probe : probes) probe.number = number++;
  std::vector<Entry> found;
  const auto keep_range = [&](const Probe& /*probe*/, std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      if (entry.hash >= low && entry.hash <= high) found.push_back(entry);
    }
  };
  if (!ReadBuckets(probes) || !ReadEntries(probes, keep_range)) return Damaged(path_);
  return found;
}

template class IndexRun<IndexEntry>;
template class IndexRun<CoveringEntry>;

}  // namespace podium::lake
