#include "inputs/files/text/text_file.h"

#include <algorithm>
#include <cstring>

#include "inputs/files/text/transcode.h"

namespace podium::files {
namespace {

constexpr size_t kLongestBom = 4;

Result<std::unique_ptr<ByteStream>> OpenText(const TextFile& file) {
  auto stream = PODIUM_TRY(OpenUnpacked(file.path, file.compression));
  if (file.digester != nullptr) stream = Digesting(std::move(stream), *file.digester);
  PODIUM_TRY(ReadUpTo(*stream, file.encoding.bom_size));
  if (!file.encoding.needs_transcoding()) return stream;
  return Transcode(std::move(stream), file.encoding.name);
}

}  // namespace

Result<void> TextBuffer::Fill(int64_t position) {
  if (is_full()) return RecordTooLarge(position);
  size_t size = text_.size();
  const size_t wanted = std::min(kCapacity, std::max(step_bytes_, 2 * size));
  if (wanted > storage_size_) {
    auto larger = std::make_unique_for_overwrite<char[]>(wanted);
    std::ranges::copy(text_, larger.get());
    storage_ = std::move(larger);
    storage_size_ = wanted;
  } else if (size > 0) {
    std::memmove(storage_.get(), text_.data(), size);
  }
  text_ = {storage_.get(), size};
  while (size < wanted && !at_end_) {
    const size_t added = PODIUM_TRY(stream_->Read({storage_.get() + size, wanted - size}));
    at_end_ = added == 0;
    size += added;
  }
  text_ = {storage_.get(), size};
  return {};
}

Result<TextFile> TextFile::Inspect(const std::string& path, Compression compression,
                                   std::string_view encoding_setting, size_t buffer_bytes,
                                   Digester* digester) {
  PODIUM_CHECK(buffer_bytes > 0);
  TextFile file{
      .path = path, .compression = compression, .buffer_bytes = buffer_bytes, .digester = digester};
  const auto bytes = PODIUM_TRY(OpenUnpacked(path, compression));
  const std::string head = PODIUM_TRY(ReadUpTo(*bytes, kLongestBom));
  file.encoding = ChooseEncoding(head, encoding_setting);
  const auto text = PODIUM_TRY(OpenText(file));
  file.sample = PODIUM_TRY(ReadUpTo(*text, kSampleBytes));
  return file;
}

Result<TextBuffer> TextFile::Open(size_t offset) const {
  auto stream = PODIUM_TRY(OpenText(*this));
  PODIUM_TRY(ReadUpTo(*stream, offset));
  return TextBuffer(std::move(stream), buffer_bytes);
}

}  // namespace podium::files
