#include "inputs/files/text/text_file.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace podium::files {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";

/// The size of the UTF-8 character that starts with this byte.
size_t CharacterSize(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  if (byte < 0xc0) return 1;
  if (byte < 0xe0) return 2;
  return byte < 0xf0 ? 3 : 4;
}

Result<std::unique_ptr<ByteStream>> OpenText(const TextFile& file) {
  auto stream = PODIUM_TRY(OpenContent(file.path));
  if (file.digester != nullptr) stream = Digesting(std::move(stream), *file.digester);
  PODIUM_TRY(ReadUpTo(*stream, file.encoding.bom_size));
  if (!file.encoding.needs_transcoding()) return stream;
  return Transcode(std::move(stream), file.encoding.name);
}

}  // namespace

TextBuffer::TextBuffer(std::unique_ptr<ByteStream> stream, Encoding encoding, size_t step_bytes)
    : stream_(std::move(stream)),
      encoding_(std::move(encoding)),
      step_bytes_(step_bytes),
      problem_(
          Format("it has bytes that are not {}; if the file has another encoding, set `encoding`",
                 encoding_.name)) {}

Result<void> TextBuffer::Fill(int64_t position) {
  if (is_full()) return RecordTooLarge(position);
  size_t size = text_.size();
  const size_t wanted = std::min(kCapacity, std::max(step_bytes_, 2 * size));
  if (size > 0) std::memmove(storage_.data(), text_.data(), size);
  if (storage_.size() < wanted) storage_.resize(wanted);
  text_ = {storage_.data(), size};
  while (size < wanted && !at_end_) {
    const size_t added = PODIUM_TRY(stream_->Read({storage_.data() + size, wanted - size}));
    at_end_ = added == 0;
    size += added;
  }
  text_ = {storage_.data(), size};
  return {};
}

void TextBuffer::MakeRecord(std::string_view piece, bool open, Record& record) {
  record = {.data = piece, .written = piece, .open = open};
  if (IsUtf8(piece)) return;

  const bool has_marks = encoding_.needs_transcoding();
  readable_.clear();
  for (std::string_view rest = piece; !rest.empty();) {
    const size_t size = CharacterSize(rest[0]);
    const bool is_valid = IsUtf8(rest.substr(0, size));
    readable_ += is_valid ? rest.substr(0, size) : kReplacement;
    if (open && !has_marks && size > rest.size()) record.cut_short = true;
    const size_t invalid_size = has_marks ? kMarkedByteSize : 1;
    rest.remove_prefix(std::min(is_valid ? size : invalid_size, rest.size()));
  }
  record.data = readable_;
  record.lost_bytes = piece;
  record.problem = problem_;
  if (!has_marks) return;
  original_ = RestoreBytes(piece, encoding_.name);
  record.lost_bytes = original_;
  record.written = piece.substr(0, piece.find(kUnfinishedByteMark));
  record.cut_short = open && record.written.size() < piece.size();
}

Result<TextFile> TextFile::Inspect(const std::string& path, Encoding encoding, size_t buffer_bytes,
                                   Digester* digester) {
  PODIUM_CHECK(buffer_bytes > 0);
  TextFile file{path, buffer_bytes, digester, std::move(encoding)};
  const auto text = PODIUM_TRY(OpenText(file));
  file.sample = PODIUM_TRY(ReadUpTo(*text, kSampleBytes));
  return file;
}

Result<TextBuffer> TextFile::Open(size_t offset) const {
  auto stream = PODIUM_TRY(OpenText(*this));
  PODIUM_TRY(ReadUpTo(*stream, offset));
  return TextBuffer(std::move(stream), encoding, buffer_bytes);
}

}  // namespace podium::files
