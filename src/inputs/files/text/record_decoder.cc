#include "inputs/files/text/record_decoder.h"

#include "base/text.h"
#include "base/utf8.h"
#include "inputs/files/text/transcode.h"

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

}  // namespace

RecordDecoder::RecordDecoder(Encoding encoding)
    : encoding_(std::move(encoding)),
      problem_(Format("it has bytes that are not {}; if the file has another encoding, set "
                      "`encoding`",
                      encoding_.name)) {}

void RecordDecoder::Decode(std::string_view text, bool open, Record& record) {
  record = {.data = text, .written = text, .open = open};
  if (IsUtf8(text)) return;

  const bool has_marks = encoding_.needs_transcoding();
  readable_.clear();
  for (std::string_view rest = text; !rest.empty();) {
    const size_t size = CharacterSize(rest[0]);
    const bool is_valid = IsUtf8(rest.substr(0, size));
    readable_ += is_valid ? rest.substr(0, size) : kReplacement;
    if (open && !has_marks && size > rest.size()) record.cut_short = true;
    const size_t invalid_size = has_marks ? kMarkedByteSize : 1;
    rest.remove_prefix(std::min(is_valid ? size : invalid_size, rest.size()));
  }
  record.data = readable_;
  record.lost_bytes = text;
  record.problem = problem_;
  if (!has_marks) return;
  original_ = RestoreBytes(text, encoding_.name);
  record.lost_bytes = original_;
  record.written = text.substr(0, text.find(kUnfinishedByteMark));
  record.cut_short = open && record.written.size() < text.size();
}

}  // namespace podium::files
