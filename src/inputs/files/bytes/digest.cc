#include "inputs/files/bytes/digest.h"

#include <algorithm>

#include "base/hash.h"

namespace podium::files {
namespace {

constexpr size_t kBlockBytes = Digest::kHeadBytes;
constexpr int64_t kDigestStepBytes = int64_t{256} * 1024;

class DigestingStream : public ByteStream {
 public:
  DigestingStream(std::unique_ptr<ByteStream> content, Digester& digester)
      : content_(std::move(content)), digester_(digester) {}

  Result<size_t> Read(std::span<char> out) override {
    const size_t count = PODIUM_TRY(content_->Read(out));
    const auto known = static_cast<size_t>(digester_.size() - offset_);
    if (count > known) digester_.Add({out.data() + known, count - known});
    offset_ += static_cast<int64_t>(count);
    return count;
  }

  [[nodiscard]] int64_t stored_bytes_read() const override { return content_->stored_bytes_read(); }

 private:
  std::unique_ptr<ByteStream> content_;
  Digester& digester_;
  int64_t offset_ = 0;
};

}  // namespace

void Digester::Add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kBlockBytes - block_.size());
    bytes.remove_prefix(piece.size());
    block_ += piece;
    size_ += std::ssize(piece);
    if (block_.size() < kBlockBytes) return;
    chain_ = Hash64(block_, chain_);
    if (size_ == kBlockBytes) head_hash_ = chain_;
    block_.clear();
  }
}

Result<void> Digester::AddUpTo(ByteStream& content, int64_t size) {
  while (size_ < size) {
    const std::string bytes =
        PODIUM_TRY(ReadUpTo(content, std::min(size - size_, kDigestStepBytes)));
    if (bytes.empty()) break;
    Add(bytes);
  }
  return {};
}

Digest Digester::digest() const {
  const uint64_t hash = block_.empty() ? chain_ : Hash64(block_, chain_);
  const bool is_all_head = size_ == std::ssize(block_);
  return {size_, static_cast<int64_t>(hash), static_cast<int64_t>(is_all_head ? hash : head_hash_)};
}

std::unique_ptr<ByteStream> Digesting(std::unique_ptr<ByteStream> content, Digester& digester) {
  return std::make_unique<DigestingStream>(std::move(content), digester);
}

}  // namespace podium::files
