#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "storage/descriptor.h"

namespace podium::lake {

/// The right to write a lake. The kernel frees it when its process ends, however that happens.
class WriterLock {
 public:
  /// Creates `folder` if need be. While another process holds the lock, this calls `on_wait` once
  /// with that process's id, and gives kBusy after `patience`.
  static Result<WriterLock> Acquire(const std::string& folder, Micros patience,
                                    const std::function<void(const std::string&)>& on_wait);

 private:
  explicit WriterLock(storage::Descriptor file) : file_(std::move(file)) {}

  storage::Descriptor file_;
};

}  // namespace podium::lake
