#include "tables/iceberg/manifests/manifest.h"

#include <gtest/gtest.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <cmath>

#include "fixtures.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/compression.h"
#include "tables/iceberg/delete_index.h"

namespace podium::iceberg {
namespace {

using enum Kind;
using Status = ManifestEntry::Status;

std::string Compress(std::string_view codec, const std::string& plain) {
  std::string block(plain.size() + 1000, '\0');
  size_t size = block.size();
  if (codec == "zstandard") {
    block.resize(ZSTD_compress(block.data(), size, plain.data(), plain.size(), 1));
    return block;
  }
  if (codec != "snappy") return codec == "deflate" ? Deflate(plain) : plain;
  snappy_compress(plain.data(), plain.size(), block.data(), &size);
  const uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  return block.substr(0, size) + ToLittleEndian(std::byteswap(checksum));
}

std::string AvroFile(const std::string& schema, const std::string& codec, int64_t count,
                     const Strings& blocks) {
  const std::string sync(16, 's');
  avro::Encoder file;
  file.Fixed("Obj\1");
  file.Items(avro::Header{{"avro.schema", schema}, {"avro.codec", codec}}, [&](const auto& entry) {
    file.Bytes(entry.first);
    file.Bytes(entry.second);
  });
  file.Fixed(sync);
  for (const std::string& block : blocks) {
    file.Long(count);
    file.Bytes(block);
    file.Fixed(sync);
  }
  return file.bytes();
}

Result<void> SkipAll(const std::string& file) {
  return PODIUM_TRY(avro::ReadContainer(file))
      .ForEach([](avro::Decoder& in, const avro::Node& type) { in.Skip(type); });
}

// The bytes are the examples in Avro's specification; the second array gives its block's size.
TEST(Avro, ReadsEveryCodec) {
  const std::string schema = R"({"type": "array", "items": ["null", {"type": "long"}]})";
  const Strings plain = {*FromHex("040206023600"), *FromHex("030A027F02800100")};
  for (const char* codec : {"null", "deflate", "snappy", "zstandard"}) {
    const std::string file =
        AvroFile(schema, codec, 1, {Compress(codec, plain[0]), Compress(codec, plain[1])});
    std::vector<int64_t> numbers;
    Must(Must(avro::ReadContainer(file)).ForEach([&](avro::Decoder& in, const avro::Node& type) {
      in.Items(type, [&](const avro::Node& item) { numbers.push_back(in.Long(item).value()); });
    }));
    EXPECT_EQ(numbers, (std::vector<int64_t>{3, 27, -64, 64})) << codec;
  }
  EXPECT_TRUE(MustFail(SkipAll(AvroFile(schema, "xz", 1, plain))).message.contains("`xz`"));
}

TEST(Avro, RefusesInputThatWouldCostTooMuch) {
  std::string doubling = R"({"type": "record", "name": "t0", "fields": []})";
  for (int i = 1; i < 30; ++i) {
    doubling =
        Format(R"({{"type":"record","name":"t{}","fields":[{{"type":{}}},{{"type":"t{}"}}]}})", i,
               doubling, i - 1);
  }
  avro::Encoder huge;
  huge.Long(int64_t{1} << 60);
  const std::string mebibyte = Compress("zstandard", std::string(1 << 20, '\0'));
  const std::vector<std::pair<std::string, const char*>> cases = {
      {AvroFile(doubling, "null", 1, {""}), "too many"},
      {AvroFile(std::string(100, '[') + std::string(100, ']'), "null", 1, {""}), "too deeply"},
      {AvroFile(R"({"type":"record","name":"r","fields":[{"type":"r"}]})", "null", 1, {""}),
       "itself"},
      {AvroFile(R"({"type":"array","items":"null"})", "null", 1, {huge.bytes()}), "no content"},
      {AvroFile(R"({"type":"array","items":"int"})", "null", 1, {huge.bytes()}), "past the end"},
      {AvroFile(R"("bytes")", "null", 1, {huge.bytes()}), "past the end"},
      {AvroFile(R"("null")", "null", int64_t{1} << 60, {""}), "more than 1,000,000 records"},
      {AvroFile(R"("int")", "zstandard", 1, Strings(257, mebibyte)), "more than 256 MiB"},
      {AvroFile(R"("int")", "snappy", 1, {*FromHex("FFFFFFFF0F00000000")}), "damaged"},
  };
  for (const auto& [file, cause] : cases) {
    const std::string message = MustFail(SkipAll(file)).message;
    EXPECT_TRUE(message.contains(cause)) << message;
  }
}

/// A manifest and its list, of a table partitioned by a column of each awkward type.
class ManifestTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::vector<Field> columns = {
        Column("order date", kDate),
        Column("f", kFloat),
        Column("1b", kBoolean),
        Column("u", kUuid),
        {.name = "d", .type = {.kind = kDecimal, .precision = 20, .scale = 2}},
        Column("s", kString)};
    std::vector<PartitionTerm> terms;
    terms.reserve(columns.size());
    for (const Field& column : columns) terms.push_back(Term(column.name));
    table = Must(NewTable("t", columns, terms));
    const std::string uuid(16, 'u');
    entries = {
        {Status::kAdded,
         77,
         {},
         {.path = "a",
          .partition = {int64_t{-1}, 0.0, true, uuid, Int128{-5}, std::string("é")},
          .record_count = 3,
          .size_bytes = 9,
          .column_sizes = {{1, 2}},
          .value_counts = {{1, 3}},
          .null_counts = {{1, 4}},
          .nan_counts = {{2, 5}},
          .lower_bounds = {{1, "lo"}},
          .upper_bounds = {{1, "up"}},
          .split_offsets = {4},
          .sort_order_id = 1}},
        {Status::kExisting,
         66,
         3,
         {.path = "b",
          .partition = {int64_t{256}, -0.0, {}, uuid, Int128{300}, std::string("z")},
          .record_count = 5,
          .sequence_number = 2}},
        {Status::kDeleted,
         77,
         1,
         {.path = "c",
          .partition = {{}, std::nan(""), {}, {}, {}, {}},
          .record_count = 7,
          .sequence_number = 1}},
    };
    EncodedManifest encoded = Must(EncodeManifests(table, snapshot, entries)).at(0);
    encoded.description.path = "manifest";
    store.files = {{"manifest", encoded.bytes},
                   {"list", EncodeManifestList(snapshot, {&encoded.description, 1})}};
  }

  MemoryStore store;
  TableMetadata table;
  Snapshot snapshot{.id = 77,
                    .sequence_number = 9,
                    .manifest_list = "list",
                    .summary = {{"total-data-files", "2"}}};
  std::vector<ManifestEntry> entries;
};

TEST_F(ManifestTest, KeepsEntriesAndInheritsOnlyForNewOnes) {
  const auto read =
      *Must(ReadManifest(store, table, Must(ReadManifestList(store, snapshot)).at(0)));
  ASSERT_EQ(read.size(), 2U);
  const auto contents = [](const DataFile& f) {
    return std::tie(f.path, f.partition, f.record_count, f.size_bytes, f.column_sizes,
                    f.value_counts, f.null_counts, f.nan_counts, f.lower_bounds, f.upper_bounds,
                    f.split_offsets, f.sort_order_id);
  };
  EXPECT_TRUE(contents(read[0].file) == contents(entries[0].file));
  EXPECT_TRUE(contents(read[1].file) == contents(entries[1].file));
  EXPECT_EQ(read[0].file.sequence_number, 9);
  EXPECT_EQ(read[0].file_sequence_number, 9);
  EXPECT_EQ(read[1].file.sequence_number, 2);
  EXPECT_EQ(read[1].file_sequence_number, 3);
  EXPECT_EQ(read[1].snapshot_id, 66);
}

TEST_F(ManifestTest, IsSummarisedInItsList) {
  const ManifestFile file = Must(ReadManifestList(store, snapshot)).at(0);
  EXPECT_EQ(file.length, std::ssize(store.files["manifest"]));
  EXPECT_EQ(file.min_sequence_number, 2);
  EXPECT_EQ((std::vector{file.added.rows, file.existing.rows, file.deleted.rows}),
            (std::vector<int64_t>{3, 5, 7}));
  Strings summaries;
  for (const PartitionSummary& summary : file.partitions) {
    summaries.push_back(Format("{} {} {}", ToHex(*summary.lower_bound).substr(0, 8),
                               ToHex(*summary.upper_bound).substr(0, 8), *summary.contains_nan));
    EXPECT_EQ(summary.contains_null, !*summary.contains_nan);
  }
  EXPECT_EQ(summaries, (Strings{"FFFFFFFF 00010000 false", "00000080 00000000 true", "01 01 false",
                                "75757575 75757575 false", "FB 012C false", "7A C3A9 false"}));
}

TEST_F(ManifestTest, HasTheSchemaThatStrictReadersNeed) {
  const std::string schema =
      Must(avro::ReadContainer(store.files["manifest"])).header["avro.schema"];
  for (const char* part :
       {R"("name":"manifest_entry")", R"({"name":"status","type":"int","field-id":0})",
        R"("logicalType":"map")", R"("element-id":133)", R"("name":"order_x20date")",
        R"("name":"_1b")", R"("size":9,"logicalType":"decimal")"}) {
    EXPECT_TRUE(schema.contains(part)) << part;
  }
}

TEST_F(ManifestTest, IsReadWithoutAListAsInVersion1) {
  const Snapshot old{.id = 77, .manifests = {"manifest"}};
  EXPECT_EQ(Must(PlanScan(store, table, &old)).tasks.size(), 2U);
}

TEST_F(ManifestTest, RefusesAPartitionOfTheWrongType) {
  entries[1].file.partition[0] = std::string("Tuesday");
  EXPECT_TRUE(
      MustFail(EncodeManifests(table, snapshot, entries)).message.contains("partition of b"));
}

TEST_F(ManifestTest, FailsWhereverItIsCut) {
  for (auto& [name, bytes] : store.files) {
    const std::string whole = bytes;
    for (size_t size = 0; size < whole.size(); ++size) {
      bytes = whole.substr(0, size);
      ASSERT_EQ(MustFail(PlanScan(store, table, &snapshot)).code, Code::kCorrupt) << name << size;
    }
    bytes = whole;
  }
}

// Avro has no checksum, so some flips must pass unseen; the rest give an error that names the file.
TEST_F(ManifestTest, SurvivesFlippedBitsInEveryCodec) {
  for (auto& [name, bytes] : store.files) {
    const std::string whole = bytes;
    avro::Container container = Must(avro::ReadContainer(whole));
    for (const std::string codec : {"null", "deflate", "snappy", "zstandard"}) {
      const std::string block = Compress(codec, container.records);
      const std::string file =
          AvroFile(container.header["avro.schema"], codec, container.record_count, {block});
      // The header is long and the same for every codec, so it is sampled once and thinly.
      const size_t block_start = file.rfind(block) * 8;
      int refused = 0;
      for (size_t bit = codec == "null" ? 0 : block_start; bit < file.size() * 8;
           bit += bit < block_start ? 29 : 3) {
        bytes = file;
        bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
        const Result<ScanPlan> plan = PlanScan(store, table, &snapshot);
        if (plan || plan.error().code == Code::kNotFound) continue;
        ASSERT_TRUE(plan.error().message.starts_with("cannot read the manifest"))
            << plan.error().message;
        ++refused;
      }
      EXPECT_GT(refused, 50) << name << codec;
    }
    bytes = whole;
  }
}

TEST(DeleteIndex, MatchesAsScanPlanningSays) {
  TableMetadata table = Creation("", "t", {}).draft;
  const int unpartitioned = UnpartitionedSpecId(table);
  std::vector<DataFile> files = {Data("a"), Data("b"), Data("c"), Data("d"), Data("bb", 1)};
  files[2].sequence_number = 5;
  files[3].sequence_number = 6;
  const DeleteIndex index(table, {&files[0], &files[1], &files[2], &files[3], &files[4]});
  const auto targets = [&](DataFile deletes) {
    deletes.sequence_number = 5;
    Strings paths;
    for (const size_t i : index.Targets(deletes)) paths.push_back(files[i].path);
    return Join(paths, " ");
  };
  using enum DataFile::Content;
  const Partition zero = {int64_t{0}};
  EXPECT_EQ(targets(Deletes("x", "b", "d")), "b c");
  EXPECT_EQ(targets(Deletes("x", "a", "a")), "a");
  EXPECT_EQ(targets(Deletes("x", "a", "z", 1)), "bb");
  EXPECT_EQ(targets(Deletes("x", "a", "z", 2)), "");
  EXPECT_EQ(targets(Deletes("x", "z", "a")), "");
  EXPECT_EQ(targets({.content = kPositionDeletes, .partition = zero}), "a b c");
  EXPECT_EQ(targets({.content = kPositionDeletes, .partition = zero, .referenced_data_file = "b"}),
            "b");
  EXPECT_EQ(targets({.content = kPositionDeletes, .spec_id = unpartitioned}), "");
  EXPECT_EQ(targets({.content = kEqualityDeletes, .partition = zero}), "a b");
  EXPECT_EQ(targets({.content = kEqualityDeletes, .spec_id = unpartitioned}), "a b bb");
}

}  // namespace
}  // namespace podium::iceberg
