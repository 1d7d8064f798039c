#include "tables/hudi/log_file.h"

#include <bit>
#include <map>

#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/hudi/files.h"
#include "tables/iceberg/avro/decoder.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/bytes.h"

namespace podium::formats::hudi {
namespace {

using iceberg::avro::Decoder;

constexpr std::string_view kMagic = "#HUDI#";

enum BlockType { kCommand = 0, kDelete = 1, kAvroData = 3, kHfileData = 4, kParquetData = 5 };
enum HeaderKey { kInstant = 0, kTarget = 1, kSchema = 2, kCompactedInstants = 4, kIsPartial = 7 };

/// The branches of a delete's ordering value.
enum OrderingBranch {
  kNoneBranch,
  kBoolBranch,
  kIntBranch,
  kLongBranch,
  kFloatBranch,
  kDoubleBranch,
  kBytesBranch,
  kTextBranch,
  kDateBranch,
  kDecimalBranch,
  kTimeBranch,
  kTimestampBranch
};
constexpr int kOrderingScale = 15;

struct Frame {
  int32_t type = 0;
  std::map<int32_t, std::string> header;
  std::string_view content;
};

template <typename T>
T BigEndian(Decoder& in) {
  return std::byteswap(iceberg::FromLittleEndian<T>(in.RawFixed(sizeof(T))));
}

std::map<int32_t, std::string> ReadEntries(Decoder& in) {
  std::map<int32_t, std::string> entries;
  for (auto count = BigEndian<int32_t>(in); count > 0 && in.ok(); --count) {
    const auto key = BigEndian<int32_t>(in);
    entries[key] = in.RawFixed(BigEndian<int32_t>(in));
  }
  return entries;
}

/// Gives the block's size. After a failure `frame` has as much as could be read.
Result<size_t> ReadFrame(std::string_view bytes, Frame& frame) {
  Decoder in(bytes);
  if (in.RawFixed(kMagic.size()) != kMagic) in.Reject("a block does not begin as it should");
  const auto size = BigEndian<uint64_t>(in);
  if (const auto version = BigEndian<int32_t>(in); in.ok() && version != 1) {
    return Unsupported(Format("log files of version {}", version));
  }
  frame.type = BigEndian<int32_t>(in);
  frame.header = ReadEntries(in);
  frame.content = in.RawFixed(BigEndian<int64_t>(in));
  ReadEntries(in);
  const std::string_view last = in.RawFixed(sizeof size);
  PODIUM_TRY(in.status());
  // The block ends with its size again, which then counts the magic.
  const auto total = static_cast<size_t>(last.end() - bytes.begin());
  if (total != kMagic.size() + sizeof size + size ||
      std::byteswap(iceberg::FromLittleEndian<uint64_t>(last)) != kMagic.size() + size) {
    return Fail(Code::kCorrupt, "a block has the wrong size");
  }
  return total;
}

/// The integer 0 stands for no order.
std::optional<std::string> ReadOrderingValue(Decoder& in) {
  switch (const int64_t branch = in.RawLong()) {
    case kNoneBranch:
      return {};
    case kIntBranch:
    case kLongBranch:
    case kDateBranch:
    case kTimeBranch:
    case kTimestampBranch: {
      const int64_t number = in.RawLong();
      if (number == 0 && branch == kIntBranch) return {};
      return std::to_string(number);
    }
    case kFloatBranch:
      return Format("{}", iceberg::FromLittleEndian<float>(in.RawFixed(sizeof(float))));
    case kDoubleBranch:
      return Format("{}", iceberg::FromLittleEndian<double>(in.RawFixed(sizeof(double))));
    case kTextBranch:
      return std::string(in.RawBytes());
    case kDecimalBranch:
      return FormatDecimal(iceberg::FromBigEndian(in.RawBytes()).value_or(0), kOrderingScale);
    default: {
      const Error error =
          Unsupported("deletes ordered by bytes, a boolean or several columns").error();
      in.Reject(error.message, error.code, error.hint);
      return {};
    }
  }
}

Result<void> ReadDeletes(std::string_view content, Block& block) {
  Decoder framing(content);
  if (const auto version = BigEndian<int32_t>(framing); framing.ok() && version != 3) {
    return Unsupported("delete blocks from before Hudi 0.14");
  }
  Decoder in(framing.RawFixed(BigEndian<int32_t>(framing)));
  PODIUM_TRY(framing.status());
  in.RawItems([&] {
    iceberg::avro::Encoder record;
    if (in.RawLong() != 1) in.Reject("a delete has no key");
    record.Bytes(in.RawBytes());
    if (in.RawLong() == 1) in.RawBytes();  // The partition.
    const std::optional<std::string> ordering = ReadOrderingValue(in);
    if (record.Optional(ordering.has_value())) record.Bytes(ordering.value_or(""));
    block.records.push_back(record.bytes());
  });
  if (!in.at_end()) in.Reject("bytes follow the last delete");
  return in.status();
}

Result<void> ReadRecords(std::string_view content, Block& block) {
  Decoder in(content);
  if (BigEndian<int32_t>(in) < 1) in.Reject("a block of records has no version");
  for (auto count = BigEndian<int32_t>(in); count > 0 && in.ok(); --count) {
    block.records.emplace_back(in.RawFixed(BigEndian<int32_t>(in)));
  }
  if (!in.at_end()) in.Reject("bytes follow the last record");
  return in.status();
}

Result<Block> ReadBlock(Frame& frame) {
  if (frame.header[kIsPartial] == "true") {
    return Unsupported("log blocks with partial updates");
  }
  Block block{.instant = frame.header[kInstant], .schema = frame.header[kSchema]};
  if (frame.type == kAvroData) {
    PODIUM_TRY(ReadRecords(frame.content, block));
  } else if (frame.type == kParquetData) {
    block.kind = Block::Kind::kParquet;
    block.records.emplace_back(frame.content);
  } else if (frame.type == kDelete) {
    block.kind = Block::Kind::kDeletes;
    block.schema = kDeleteSchema;
    PODIUM_TRY(ReadDeletes(frame.content, block));
  } else {
    return Unsupported(frame.type == kHfileData ? "HFile log blocks"
                                                : Format("log blocks of type {}", frame.type));
  }
  return block;
}

}  // namespace

Result<void> ReadLogFile(std::string_view bytes, const Timeline& timeline,
                         std::vector<Block>& blocks) {
  while (!bytes.empty()) {
    Frame frame;
    const Result<size_t> size = ReadFrame(bytes, frame);
    const std::string instant = frame.header[kInstant];
    if (!IsInstant(instant)) {
      return size ? Fail(Code::kCorrupt, "a block has no instant") : std::unexpected(size.error());
    }
    if (!size && timeline.IsCommitted(instant)) return std::unexpected(size.error());
    // A write that died may have left part of a block.
    bytes.remove_prefix(size.value_or(std::min(bytes.find(kMagic, 1), bytes.size())));
    if (!size) continue;

    if (frame.type == kCommand) {
      std::erase_if(blocks, [&](const Block& old) { return old.instant == frame.header[kTarget]; });
    } else if (timeline.IsCommitted(instant) && !frame.header.contains(kCompactedInstants)) {
      // A block that stitches others together adds nothing, as they are still there.
      blocks.push_back(PODIUM_TRY(ReadBlock(frame)));
    }
  }
  return {};
}

}  // namespace podium::formats::hudi
