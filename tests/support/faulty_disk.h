#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "io/storage/disk.h"

namespace podium::testing {

/// A real disk that can lose power: every later step fails, and `DropUnsynced` then undoes
/// whatever had not been synced.
class FaultyDisk : public storage::Disk {
 public:
  void LosePowerAfter(int steps) { steps_left_ = steps; }
  [[nodiscard]] bool lost_power() const { return lost_power_; }

  /// Leaves the disk as a reboot might find it, and working again.
  void DropUnsynced() {
    std::error_code ignored;
    for (const auto& [path, size] : synced_sizes_)
      std::filesystem::resize_file(path, size, ignored);
    for (const auto& path : unsynced_names_) std::filesystem::remove_all(path, ignored);
    for (const auto& [path, bytes] : replaced_) std::ignore = Disk::CreateFile(path, bytes);
    *this = FaultyDisk();
  }

  Result<void> CreateFile(const std::string& path, std::string_view bytes) override {
    PODIUM_TRY(Step());
    synced_sizes_[path] = 0;
    unsynced_names_.insert(path);
    return Disk::CreateFile(path, bytes);
  }

  Result<void> CreateFolder(const std::string& path) override {
    PODIUM_TRY(Step());
    if (!std::filesystem::exists(path)) unsynced_names_.insert(path);
    return Disk::CreateFolder(path);
  }

  Result<void> Rename(const std::string& from, const std::string& to) override {
    PODIUM_TRY(Step());
    synced_sizes_[to] = synced_sizes_[from];
    synced_sizes_.erase(from);
    if (const auto old = storage::ReadFile(to)) replaced_.emplace(to, *old);
    unsynced_names_.insert(to);
    return Disk::Rename(from, to);
  }

  Result<void> Sync(const std::string& path) override {
    PODIUM_TRY(Step());
    if (std::filesystem::is_regular_file(path))
      synced_sizes_[path] = std::filesystem::file_size(path);
    const auto is_inside = [&](const std::string& name) {
      return std::filesystem::path(name).parent_path() == path;
    };
    std::erase_if(unsynced_names_, is_inside);
    std::erase_if(replaced_, [&](const auto& old) { return is_inside(old.first); });
    return {};
  }

  Result<void> Remove(const std::string& path) override {
    PODIUM_TRY(Step());
    return Disk::Remove(path);
  }

 private:
  Result<void> Step() {
    if (steps_left_ == 0) {
      lost_power_ = true;
      return Fail(Code::kIo, "the power is out");
    }
    if (steps_left_ > 0) --steps_left_;
    return {};
  }

  int steps_left_ = -1;
  bool lost_power_ = false;
  std::map<std::string, uintmax_t> synced_sizes_;
  std::set<std::string> unsynced_names_;
  std::map<std::string, std::string> replaced_;  ///< What an unsynced rename hid, by path.
};

}  // namespace podium::testing
