#include "tables/lake/deletes/delete_file.h"

#include <snappy-c.h>
#include <zstd.h>

#include <algorithm>
#include <bit>

#include "base/result.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/data_file.h"
#include "tables/lake/deletes/thrift.h"

namespace podium::lake {
namespace {

using iceberg::FromLittleEndian;
using iceberg::ToLittleEndian;

constexpr std::string_view kParquetMagic = "PAR1";
constexpr std::string_view kBitmapsMagic = "PDMROWS1";
constexpr int64_t kRowsPerPage = 1 << 16;

// Parquet's own numbers.
enum PhysicalType : uint8_t { kInt64 = 2, kByteArray = 6 };
enum Encoding : uint8_t { kPlain = 0, kPlainDictionary = 2, kRle = 3 };
enum PageType : uint8_t { kDataPage = 0, kDictionaryPage = 2 };
enum PageCodec : uint8_t { kSnappy = 1, kZstd = 6 };
constexpr int kRequired = 0;
constexpr int kUtf8 = 0;

std::string CompressPage(std::string_view page, PageCodec codec) {
  size_t size =
      std::max(ZSTD_compressBound(page.size()), snappy_max_compressed_length(page.size()));
  std::string packed(size, '\0');
  if (codec == kSnappy) {
    PODIUM_CHECK(snappy_compress(&page.front(), page.size(), packed.data(), &size) == SNAPPY_OK);
  } else {
    size = ZSTD_compress(packed.data(), size, &page.front(), page.size(), 1);
    PODIUM_CHECK(ZSTD_isError(size) == 0);
  }
  packed.resize(size);
  return packed;
}

/// One required column of the file's only row group.
class ColumnChunk {
 public:
  ColumnChunk(std::string_view name, int field_id, PhysicalType type, PageCodec codec)
      : name_(name), field_id_(field_id), type_(type), codec_(codec) {}

  /// Comes first, if at all.
  void AddDictionary(std::string_view values, int64_t count) {
    encoding_ = kPlainDictionary;
    AddPage(kDictionaryPage, ThriftStruct().I32(1, count).I32(2, encoding_), values);
    dictionary_bytes_ = std::ssize(pages_);
  }

  void AddRows(std::string_view values, int64_t count) {
    AddPage(kDataPage, ThriftStruct().I32(1, count).I32(2, encoding_).I32(3, kRle).I32(4, kRle),
            values);
    rows_ += count;
  }

  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t plain_bytes() const { return plain_bytes_; }

  [[nodiscard]] std::string SchemaElement() const {
    ThriftStruct element;
    element.I32(1, type_).I32(3, kRequired).Text(4, name_);
    if (type_ == kByteArray) element.I32(6, kUtf8);
    return element.I32(9, field_id_).Close();
  }

  /// Gives its entry for the footer.
  std::string AppendTo(std::string& file) const {
    const int64_t offset = std::ssize(file);
    file += pages_;
    ThriftStruct facts;
    facts.I32(1, type_)
        .List(2, ThriftStruct::kI32, {ThriftStruct::Number(encoding_), ThriftStruct::Number(kRle)})
        .List(3, ThriftStruct::kBinary, {ThriftStruct::Binary(name_)})
        .I32(4, codec_)
        .I64(5, rows_)
        .I64(6, plain_bytes_)
        .I64(7, std::ssize(pages_))
        .I64(9, offset + dictionary_bytes_);
    if (dictionary_bytes_ > 0) facts.I64(11, offset);
    return ThriftStruct().I64(2, 0).Struct(3, facts).Close();
  }

 private:
  void AddPage(PageType type, const ThriftStruct& details, std::string_view values) {
    const std::string packed = CompressPage(values, codec_);
    const std::string header = ThriftStruct()
                                   .I32(1, type)
                                   .I32(2, std::ssize(values))
                                   .I32(3, std::ssize(packed))
                                   .Struct(type == kDataPage ? 5 : 7, details)
                                   .Close();
    pages_.append(header).append(packed);
    plain_bytes_ += std::ssize(header) + std::ssize(values);
  }

  std::string_view name_;
  int field_id_;
  PhysicalType type_;
  PageCodec codec_;
  Encoding encoding_ = kPlain;
  std::string pages_;
  int64_t dictionary_bytes_ = 0;
  int64_t plain_bytes_ = 0;
  int64_t rows_ = 0;
};

/// The paths as a dictionary, and then a run of each one's index.
ColumnChunk PathColumn(const RowsByPath& deleted, PageCodec codec) {
  ColumnChunk column("file_path", iceberg::kDeleteFilePathId, kByteArray, codec);
  std::string dictionary;
  for (const auto& [path, rows] : deleted) {
    dictionary.append(ToLittleEndian(static_cast<uint32_t>(path.size()))).append(path);
  }
  column.AddDictionary(dictionary, std::ssize(deleted));

  const int index_bits = std::bit_width(deleted.size());
  std::string page(1, static_cast<char>(index_bits));
  int64_t count = 0;
  for (uint32_t index = 0; const auto& [path, rows] : deleted) {
    for (int64_t left = rows.size(); left > 0;) {
      const int64_t run = std::min(left, kRowsPerPage - count);
      AppendUnsigned(page, run << 1);
      page.append(ToLittleEndian(index), 0, (index_bits + 7) / 8);
      left -= run;
      count += run;
      if (count < kRowsPerPage) continue;
      column.AddRows(page, std::exchange(count, 0));
      page.resize(1);
    }
    ++index;
  }
  if (count > 0) column.AddRows(page, count);
  return column;
}

ColumnChunk PositionColumn(const RowsByPath& deleted, PageCodec codec) {
  ColumnChunk column("pos", iceberg::kDeletePositionId, kInt64, codec);
  std::vector<int64_t> page;
  const auto finish_page = [&] {
    column.AddRows({reinterpret_cast<const char*>(page.data()), page.size() * sizeof(int64_t)},
                   std::ssize(page));
    page.clear();
  };
  for (const auto& [path, rows] : deleted) {
    for (const uint32_t row : rows.Sorted()) {
      page.push_back(row);
      if (std::ssize(page) == kRowsPerPage) finish_page();
    }
  }
  if (!page.empty()) finish_page();
  return column;
}

/// A part that can be found from its end: its bytes, their number, and a magic word.
template <typename Size>
void AppendTrailer(std::string& file, std::string_view part, std::string_view magic) {
  file.append(part).append(ToLittleEndian(static_cast<Size>(part.size()))).append(magic);
}

/// Takes such a part off the end of `file`.
template <typename Size>
std::optional<std::string_view> TakeTrailer(std::string_view& file, std::string_view magic) {
  if (file.size() < sizeof(Size) + magic.size() || !file.ends_with(magic)) return {};
  const size_t end = file.size() - sizeof(Size) - magic.size();
  const auto size = FromLittleEndian<Size>(file.substr(end));
  if (size > end) return {};
  const std::string_view part = file.substr(end - size, size);
  file = file.substr(0, end - size);
  return part;
}

}  // namespace

std::string EncodeDeleteFile(const RowsByPath& deleted, std::string_view compression) {
  const PageCodec codec = compression == "snappy" ? kSnappy : kZstd;
  const ColumnChunk paths = PathColumn(deleted, codec);
  const ColumnChunk positions = PositionColumn(deleted, codec);
  std::string file(kParquetMagic);
  ThriftStruct row_group;
  row_group.List(1, ThriftStruct::kStruct, {paths.AppendTo(file), positions.AppendTo(file)})
      .I64(2, paths.plain_bytes() + positions.plain_bytes())
      .I64(3, paths.rows());

  std::string bitmaps;
  for (const auto& [path, rows] : deleted) {
    AppendSized(bitmaps, path);
    AppendSized(bitmaps, rows.Serialize());
  }
  AppendTrailer<uint64_t>(file, bitmaps, kBitmapsMagic);

  const std::string root = ThriftStruct().Text(4, "table").I32(5, 2).Close();
  ThriftStruct footer;
  footer.I32(1, 1)
      .List(2, ThriftStruct::kStruct, {root, paths.SchemaElement(), positions.SchemaElement()})
      .I64(3, paths.rows())
      .List(4, ThriftStruct::kStruct, {row_group.Close()})
      .Text(6, "podium version 1 (build deletes)");
  AppendTrailer<uint32_t>(file, footer.Close(), kParquetMagic);
  return file;
}

std::optional<RowsByPath> DecodeDeleteBitmaps(std::string_view file) {
  if (!TakeTrailer<uint32_t>(file, kParquetMagic)) return {};
  const std::optional<std::string_view> bitmaps = TakeTrailer<uint64_t>(file, kBitmapsMagic);
  if (!bitmaps) return {};
  RowsByPath deleted;
  for (ByteReader in(*bitmaps); !in.rest().empty();) {
    const std::string_view path = in.Sized();
    std::string_view bitmap = in.Sized();
    std::optional<RowSet> rows = in.ok() ? RowSet::Deserialize(bitmap) : std::nullopt;
    if (!rows) return {};
    deleted.emplace(path, *std::move(rows));
  }
  return deleted;
}

}  // namespace podium::lake
