#include "files.h"

#define ZLIB_CONST
#include <iconv.h>
#include <sys/mman.h>
#include <zip.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"
#include "support/expect.h"
#include "support/temp_folder.h"

namespace podium::files {

using testing::Must;

Texts Contents::Data() const {
  Texts data;
  for (const KeptRecord& record : records) {
    data.push_back((record.problem.empty() ? "" : "!") + record.data);
  }
  return data;
}

std::vector<int64_t> Contents::Positions() const {
  std::vector<int64_t> positions;
  positions.reserve(records.size());
  for (const KeptRecord& record : records) positions.push_back(record.position);
  return positions;
}

Result<Contents> ReadPath(const std::string& path, const ReadOptions& options,
                          const OpenContext& context) {
  const auto reader = PODIUM_TRY(OpenReader(path, options, context));
  Contents contents{.dialect = reader->dialect()};
  Record record;
  while (PODIUM_TRY(reader->Next(record))) {
    contents.records.push_back({std::string(record.data), record.position,
                                std::string(record.lost_bytes), std::string(record.problem),
                                std::string(record.written), record.open, record.cut_short});
  }
  return contents;
}

Result<Contents> TryRead(std::string_view bytes, const Reading& reading) {
  static const testing::TempFolder folder;
  const OpenContext context{.scratch_folder = folder.path(), .buffer_bytes = reading.buffer_bytes};
  if (!reading.name.empty()) {
    return ReadPath(folder.Write(reading.name, bytes), reading.options, context);
  }
  // The property tests read thousands of files, which would take far longer on a disk.
  const storage::Descriptor file(memfd_create("records", MFD_CLOEXEC));
  PODIUM_CHECK(write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return ReadPath(Format("/proc/self/fd/{}", file.get()), reading.options, context);
}

Contents Read(std::string_view bytes, const ReadOptions& options) {
  return Must(TryRead(bytes, {.options = options}));
}

std::string Refusal(std::string_view bytes, const ReadOptions& options) {
  const Error error = testing::MustFail(TryRead(bytes, {.options = options}));
  EXPECT_EQ(error.code, Code::kBadInput);
  EXPECT_NE(error.hint, "");
  return error.message + "; " + error.hint;
}

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated(text);
  while (repeated.size() < text.size() * times) repeated += repeated;
  repeated.resize(text.size() * times);
  return repeated;
}

std::string Gzip(std::string_view bytes) {
  z_stream state{};
  PODIUM_CHECK(deflateInit2(&state, 9, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string packed(deflateBound(&state, bytes.size()), '\0');
  state.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  state.avail_in = bytes.size();
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = packed.size();
  PODIUM_CHECK(deflate(&state, Z_FINISH) == Z_STREAM_END);
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

std::string Zstd(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 3));
  return packed;
}

std::string Encode(std::string_view utf8, const char* encoding) {
  std::string input(utf8);
  std::string output(4 * input.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  size_t from_size = input.size();
  size_t room = output.size();
  iconv_t converter = iconv_open(encoding, "UTF-8");
  PODIUM_CHECK(iconv(converter, &from, &from_size, &to, &room) == 0);
  iconv_close(converter);
  output.resize(output.size() - room);
  return output;
}

std::string Zip(const Parts& parts) {
  const testing::TempFolder folder;
  const std::string path = folder.path() + "/archive.zip";
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, content] : parts) {
    zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
    PODIUM_CHECK(zip_file_add(archive, name.c_str(), source, 0) >= 0);
  }
  PODIUM_CHECK(zip_close(archive) == 0);
  return Must(storage::ReadFile(path));
}

Parts WorkbookParts(std::string_view rows, std::string_view strings, std::string_view properties) {
  const auto sheet = [](std::string_view data) {
    return Format("<worksheet><sheetData>{}</sheetData></worksheet>", data);
  };
  return {
      {"xl/sheets/data.xml", sheet(rows)},
      {"xl/sheets/other.xml",
       sheet(R"(<row><c t="str"><v>x</v></c></row><row><c><v>7</v></c></row>)")},
      {"xl/strings.xml", Format("<sst>{}</sst>", strings)},
      {"_rels/.rels", R"(<Relationships>
         <Relationship Id="a" Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>)"},
      {"xl/workbook.xml", Format(R"(<x:workbook xmlns:x="x" xmlns:r="r"><x:workbookPr {}/><x:sheets>
         <x:sheet name="Secret" state="hidden" r:id="b"/><x:sheet name="Data" r:id="a"/>
         <x:sheet name="Other" r:id="b"/></x:sheets></x:workbook>)",
                                 properties)},
      {"xl/_rels/workbook.xml.rels", R"(<Relationships>
         <Relationship Id="a" Type="x/worksheet" Target="sheets/data.xml"/>
         <Relationship Id="b" Type="x/worksheet" Target="/xl/sheets/other.xml"/>
         <Relationship Id="c" Type="x/sharedStrings" Target="strings.xml"/>
         <Relationship Id="d" Type="x/styles" Target="styles.xml"/></Relationships>)"},
      {"xl/styles.xml", R"(<styleSheet><numFmts>
         <numFmt numFmtId="164" formatCode="[$-409]dd/mm/yyyy\ hh:mm;@"/>
         <numFmt numFmtId="165" formatCode="[h]:mm"/><numFmt numFmtId="166" formatCode="00000"/>
         <numFmt numFmtId="167" formatCode="[Red]0.0 &quot;days&quot;"/></numFmts>
         <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
         <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="20"/>
         <xf numFmtId="165"/><xf numFmtId="166"/><xf numFmtId="167"/></cellXfs></styleSheet>)"},
  };
}

}  // namespace podium::files
