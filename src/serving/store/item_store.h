#pragma once

#include "serving/store/store.h"

namespace podium::serving {

/// The least that a shared online store must do: read items by name, and write each on a condition
/// of its own. It never lists or deletes. Thread-safe.
///
/// Names are 32 hexadecimal digits, and hold no id. Out of reach, it gives kIo within its deadline.
class ItemStore {
 public:
  struct Item {
    std::string name;
    std::string bytes;
  };

  /// An item that was never written has the fence 0 and no bytes.
  struct Held {
    int64_t fence = 0;
    std::string bytes;
  };

  virtual ~ItemStore() = default;

  /// One for each name, in order, with every write that has succeeded. A name may come twice.
  [[nodiscard]] virtual Result<std::vector<Held>> Get(std::span<const std::string> names) = 0;

  /// Writes each item with `fence`, in any order, unless it holds that fence or a greater one:
  /// kConflict. After any failure, some of the items may have been written, or may yet be.
  [[nodiscard]] virtual Result<void> Put(int64_t fence, std::vector<Item> items) = 0;
};

/// Keeps leases, and the lists of keys and spaces, among the items. `Get` is one call of `items`.
std::unique_ptr<Store> MakeStoreOver(std::unique_ptr<ItemStore> items, Store::Wording wording);

}  // namespace podium::serving
