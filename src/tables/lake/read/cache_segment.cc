#include "tables/lake/read/cache_segment.h"

#include <fcntl.h>
#include <lz4.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "base/hash.h"
#include "io/sql/row_codec.h"

namespace podium::lake {
namespace {

/// Fetching a row unpacks its whole page, and smaller pages pack worse.
constexpr size_t kCachePageBytes = 3000;
constexpr size_t kPageAlignment = 16;
constexpr size_t kCacheWriteBytes = 1 << 20;

/// The lake's own files need the rest of the disk more.
constexpr uintmax_t kLeastFreeBytes = 500'000'000;

struct PageHeader {
  uint64_t checksum;  ///< Of all that follows it in the page.
  uint32_t first_row;
  uint32_t end_row;
  uint32_t packed_bytes;
  uint32_t bytes;
};

uint64_t AlignedForPage(uint64_t size) {
  return (size + kPageAlignment - 1) / kPageAlignment * kPageAlignment;
}

uint64_t PageChecksum(std::string_view page, uint64_t seed) {
  return Hash64(page.substr(sizeof PageHeader::checksum), seed);
}

bool ReadExactly(const storage::Descriptor& file, void* bytes, size_t size, uint64_t at) {
  return std::cmp_equal(pread(file.get(), bytes, size, static_cast<off_t>(at)), size);
}

}  // namespace

SegmentWriter::SegmentWriter(CacheSegment segment, const std::string& columns)
    : segment_(std::move(segment)),
      columns_(columns),
      seed_(Hash64(columns, segment_.identity)),
      places_(segment_.rows),
      written_(AlignedForPage(columns.size() + (sizeof(uint32_t) * segment_.rows))) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(segment_.path).parent_path();
  std::error_code problem;
  fs::create_directories(folder, problem);
  unlink(segment_.path.c_str());
  if (fs::space(folder, problem).available < kLeastFreeBytes) return;
  file_ = storage::Descriptor(
      open(segment_.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

SegmentWriter::~SegmentWriter() {
  if (!is_finished_) unlink(segment_.path.c_str());
}

void SegmentWriter::Add(uint32_t number, std::string_view row) {
  if (!file_.is_open()) return;
  if (number != page_end_ || page_.size() >= kCachePageBytes) EndPage();
  if (page_.empty()) page_first_ = number;
  page_ += row;
  page_end_ = number + 1;
  places_.at(number - segment_.first_row) =
      static_cast<uint32_t>((written_ + unwritten_.size()) / kPageAlignment);
}

void SegmentWriter::EndPage() {
  if (page_.empty()) return;
  if (page_.size() > LZ4_MAX_INPUT_SIZE) {
    file_ = storage::Descriptor(-1);
    return;
  }
  const size_t start = unwritten_.size();
  const int bytes = static_cast<int>(page_.size());
  const int room = LZ4_compressBound(bytes);
  unwritten_.resize(start + sizeof(PageHeader) + room);
  char* at = &unwritten_[start];
  const int packed = LZ4_compress_default(page_.data(), at + sizeof(PageHeader), bytes, room);
  const PageHeader header{0, page_first_, page_end_, static_cast<uint32_t>(packed),
                          static_cast<uint32_t>(bytes)};
  std::memcpy(at, &header, sizeof header);
  const uint64_t checksum = PageChecksum({at, sizeof header + packed}, seed_);
  std::memcpy(at, &checksum, sizeof checksum);
  unwritten_.resize(AlignedForPage(start + sizeof header + packed));
  page_.clear();
  if (unwritten_.size() < kCacheWriteBytes) return;
  Write(unwritten_, written_);
  written_ += unwritten_.size();
  unwritten_.clear();
}

void SegmentWriter::Write(std::string_view bytes, uint64_t at) {
  const ssize_t count = pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(at));
  if (std::cmp_not_equal(count, bytes.size())) file_ = storage::Descriptor(-1);
}

void SegmentWriter::Finish() {
  EndPage();
  Write(unwritten_, written_);
  Write({reinterpret_cast<const char*>(places_.data()), sizeof(uint32_t) * places_.size()},
        columns_.size());
  Write(columns_, 0);
  is_finished_ = file_.is_open();
}

std::optional<SegmentReader> SegmentReader::Open(CacheSegment segment, size_t column_count) {
  storage::Descriptor file(open(segment.path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string columns(column_count, '0');
  if (!file.is_open() || !ReadExactly(file, columns.data(), columns.size(), 0)) return std::nullopt;
  return SegmentReader(std::move(segment), std::move(file), std::move(columns));
}

SegmentReader::SegmentReader(CacheSegment segment, storage::Descriptor file, std::string columns)
    : segment_(std::move(segment)),
      file_(std::move(file)),
      columns_(std::move(columns)),
      seed_(Hash64(columns_, segment_.identity)),
      packed_(kCachePageBytes, '\0') {}

std::optional<std::string_view> SegmentReader::Read(uint32_t number) {
  if ((number < next_ || number >= page_end_) && !LoadPageOf(number)) return std::nullopt;
  std::string_view rest = std::string_view(page_).substr(page_read_);
  std::optional<std::string_view> row;
  for (; next_ <= number; ++next_) row = sql::TakeRow(rest);
  page_read_ = page_.size() - rest.size();
  return row;
}

bool SegmentReader::LoadPageOf(uint32_t number) {
  page_end_ = 0;
  uint32_t place = 0;
  const uint64_t place_at = columns_.size() + (sizeof place * (number - segment_.first_row));
  if (!ReadExactly(file_, &place, sizeof place, place_at)) return false;

  // Most pages are whole after the first read.
  const uint64_t at = place * kPageAlignment;
  const ssize_t count = pread(file_.get(), packed_.data(), kCachePageBytes, static_cast<off_t>(at));
  PageHeader header{};
  if (std::cmp_less(count, sizeof header)) return false;
  std::memcpy(&header, packed_.data(), sizeof header);
  const size_t size = sizeof header + header.packed_bytes;
  if (std::cmp_greater(size, count)) {
    struct stat facts{};
    if (fstat(file_.get(), &facts) != 0 || std::cmp_greater(size, facts.st_size)) return false;
    packed_.resize(std::max(size, packed_.size()));
    if (!ReadExactly(file_, &packed_[count], size - count, at + count)) return false;
  }
  if (PageChecksum({packed_.data(), size}, seed_) != header.checksum) return false;
  if (number < header.first_row || number >= header.end_row) return false;

  page_.resize(header.bytes);
  const int bytes = static_cast<int>(header.bytes);
  if (LZ4_decompress_safe(&packed_[sizeof header], page_.data(),
                          static_cast<int>(header.packed_bytes), bytes) != bytes) {
    return false;
  }
  page_read_ = 0;
  next_ = header.first_row;
  page_end_ = header.end_row;
  return true;
}

}  // namespace podium::lake
