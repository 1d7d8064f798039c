#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace podium::values {

/// The edges of a tree: maps a parent's number and a key to a child's number. Every key of every
/// record is looked up here, and most are settled by comparing three words, with no call.
class KeyTable {
 public:
  static constexpr int kAbsent = -1;

  [[nodiscard, gnu::always_inline]] int Find(int parent, std::string_view key) const {
    return slots_[Probe(parent, key)].child;
  }

  /// Does nothing if the parent has that key.
  void Add(int parent, std::string_view key, int child) {
    Slot& slot = slots_[Probe(parent, key)];
    if (slot.child != kAbsent) return;
    slot = {Summarise(parent, key), parent, child, std::string(key)};
    if (++size_ * 4 <= slots_.size()) return;
    for (Slot& old : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (old.child != kAbsent) slots_[Probe(old.parent, old.key)] = std::move(old);
    }
  }

 private:
  static constexpr size_t kSummarisedBytes = 16;

  /// Tells apart any two keys of up to `kSummarisedBytes`.
  struct Summary {
    uint64_t parent_and_size = 0;
    uint64_t head = 0;
    uint64_t tail = 0;

    bool operator==(const Summary&) const = default;
  };

  struct Slot {
    Summary summary;
    int parent = 0;
    int child = kAbsent;
    std::string key;
  };

  template <typename Word>
  static void LoadEnds(std::string_view key, Summary& summary) {
    Word word = 0;
    std::memcpy(&word, key.begin(), sizeof word);
    summary.head = word;
    std::memcpy(&word, key.end() - sizeof word, sizeof word);
    summary.tail = word;
  }

  static Summary Summarise(int parent, std::string_view key) {
    Summary summary{.parent_and_size = (static_cast<uint64_t>(parent) << 32) | key.size()};
    if (key.size() >= 8) {
      LoadEnds<uint64_t>(key, summary);
    } else if (key.size() >= 4) {
      LoadEnds<uint32_t>(key, summary);
    } else if (key.size() >= 2) {
      LoadEnds<uint16_t>(key, summary);
    } else if (!key.empty()) {
      LoadEnds<uint8_t>(key, summary);
    }
    return summary;
  }

  /// The slot that holds the key, or the free one where it belongs.
  [[nodiscard, gnu::always_inline]] size_t Probe(int parent, std::string_view key) const {
    constexpr uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;
    const Summary summary = Summarise(parent, key);
    const uint64_t mixed = summary.head + summary.parent_and_size + std::rotl(summary.tail, 29);
    const size_t mask = slots_.size() - 1;
    for (size_t at = ((mixed ^ (mixed >> 32)) * kOdd) >> 40;; ++at) {
      const Slot& slot = slots_[at & mask];
      if (slot.child == kAbsent ||
          (slot.summary == summary && (key.size() <= kSummarisedBytes || slot.key == key))) {
        return at & mask;
      }
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(32);  ///< A power of two, at most a quarter full.
  size_t size_ = 0;
};

}  // namespace podium::values
