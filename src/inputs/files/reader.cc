#include "inputs/files/reader.h"

#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "inputs/files/bytes/signature.h"
#include "inputs/files/formats.h"
#include "inputs/files/json/json_shape.h"
#include "io/storage/disk.h"
#include "io/storage/scratch_folder.h"

namespace podium::files {
namespace {

/// Reads a file that was unpacked for the purpose, and removes it afterwards.
class UnpackedReader : public Reader {
 public:
  UnpackedReader(std::unique_ptr<storage::ScratchFolder> file, std::unique_ptr<Reader> reader,
                 int64_t stored_bytes)
      : Reader(reader->dialect()),
        file_(std::move(file)),
        reader_(std::move(reader)),
        stored_bytes_(stored_bytes) {}

  Result<bool> Next(Record& record) override { return reader_->Next(record); }
  [[nodiscard]] int64_t bytes_read() const override { return stored_bytes_; }

 private:
  std::unique_ptr<storage::ScratchFolder> file_;
  std::unique_ptr<Reader> reader_;
  int64_t stored_bytes_;
};

/// In lower case, and before any `.gz` or `.zst`.
std::string ExtensionOf(std::string_view path) {
  std::vector<std::string> parts = Split(ToLower(path.substr(path.rfind('/') + 1)), ".");
  if (parts.back().starts_with("gz") || parts.back().starts_with("zst")) parts.pop_back();
  return parts.size() > 1 ? parts.back() : "";
}

Result<void> CheckFormatSetting(Container container, const std::string& format) {
  std::string_view found = "text";
  if (container == Container::kParquet) found = "parquet";
  if (container == Container::kZip) found = "xlsx";
  const bool wants_text = format != "parquet" && format != "xlsx";
  if (format.empty() || format == found || (wants_text && found == "text")) return {};
  return Fail(Code::kBadInput,
              Format("the source's format is `{}`, but the file {}", format,
                     found == "text" ? "is not" : Format("looks like {}", found)),
              "remove `format` to have it detected, or narrow the source's `files` pattern");
}

/// An error page saved in place of a download would otherwise pass as a table.
Result<void> CheckNameAllowsText(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension != "parquet" && extension != "xlsx") return {};
  return Fail(Code::kBadInput, Format("it is named .{0}, but is not {0}", extension),
              "get the file again or, if it is text, rename it or set the source's `format`");
}

Result<std::unique_ptr<Reader>> OpenBinary(const std::string& path, Container container,
                                           const ReadOptions& options, const OpenContext& context) {
  if (container == Container::kZip) return OpenXlsx(path, options);
  if (!context.open_parquet) return Fail(Code::kUnsupported, "Parquet cannot be read here");
  return context.open_parquet(path);
}

/// Zip and Parquet are read out of order, so a compressed one is first unpacked to a file.
Result<std::unique_ptr<Reader>> OpenPackedBinary(const std::string& path, Container container,
                                                 const ReadOptions& options,
                                                 const OpenContext& context) {
  std::error_code ignored;
  std::filesystem::create_directories(context.scratch_folder, ignored);
  auto file = std::make_unique<storage::ScratchFolder>(context.scratch_folder);
  const auto content = PODIUM_TRY(OpenContent(path));
  std::ofstream out(file->path(), std::ios::binary);
  std::filesystem::permissions(file->path(), std::filesystem::perms::owner_all, ignored);
  while (out) {
    const std::string chunk = PODIUM_TRY(ReadUpTo(*content, kMebibyte));
    if (chunk.empty()) break;
    out << chunk;
  }
  if (!out.flush()) return storage::SystemError("write", file->path());
  auto reader = PODIUM_TRY(OpenBinary(file->path(), container, options, context));
  return std::make_unique<UnpackedReader>(std::move(file), std::move(reader),
                                          content->stored_bytes_read());
}

bool SetsTableSyntax(const ReadOptions& options) {
  return options.format == "csv" || options.format == "tsv" ||
         (options.format.empty() && !options.delimiter.empty());
}

Result<std::unique_ptr<Reader>> OpenText(const TextFile& file, const ReadOptions& options) {
  const JsonShape shape =
      SetsTableSyntax(options) ? JsonShape::kNotJson : DetectJsonShape(file.sample);
  if (shape == JsonShape::kNotJson) PODIUM_TRY(CheckIsPlainText(file.sample));
  const bool is_json = shape != JsonShape::kNotJson || options.format.starts_with("json");
  if (is_json && !options.records_at.empty()) return OpenJsonDocument(file, options);
  if (shape == JsonShape::kDocument && options.format != "jsonl") {
    return OpenJsonDocument(file, options);
  }
  if (is_json) return OpenJsonLines(file, options);

  // Under a JSON name, what is not clearly a table is broken JSON: no line is lost as a header.
  const std::string extension = ExtensionOf(file.path);
  const bool named_json = extension.contains("json") && !SetsTableSyntax(options);
  const Result<CsvLayout> layout = DetectCsvLayout(file, options);
  const bool clearly_table = layout && layout->width > 1 && layout->fit.fitting_rows > 1;
  if (named_json && (!clearly_table || file.sample.contains("{\""))) {
    return OpenJsonLines(file, options);
  }
  return OpenCsv(file, PODIUM_TRY(layout), options);
}

}  // namespace

Result<std::unique_ptr<Reader>> OpenReader(const std::string& path, const ReadOptions& options,
                                           const OpenContext& context, Digester* digester) {
  PODIUM_TRY(CheckReadOptions(options));
  const auto content = PODIUM_TRY(OpenContent(path));
  const std::string head = PODIUM_TRY(ReadUpTo(*content, kSignatureBytes));
  const Container container = PODIUM_TRY(DetectContainer(head));
  if (!head.empty()) PODIUM_TRY(CheckFormatSetting(container, options.format));
  if (container == Container::kText) {
    if (!head.empty() && options.format.empty()) PODIUM_TRY(CheckNameAllowsText(path));
    return OpenText(PODIUM_TRY(TextFile::Inspect(path, ChooseEncoding(head, options.encoding),
                                                 context.buffer_bytes, digester)),
                    options);
  }
  if (digester != nullptr) {
    digester->Add(head);
    PODIUM_TRY(digester->AddUpTo(*content));
  }
  if (!content->is_compressed()) return OpenBinary(path, container, options, context);
  return OpenPackedBinary(path, container, options, context);
}

}  // namespace podium::files
