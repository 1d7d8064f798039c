#pragma once

#include <memory>
#include <string>

#include "io/storage/disk.h"
#include "io/storage/object_store.h"

namespace podium::storage {

/// A store under `root`, an absolute path or a URL of an `ObjectService`, that reads any
/// location. It makes no request until it is used. `disk` must outlive it.
std::unique_ptr<ObjectStore> OpenStore(const std::string& root, Disk& disk = Disk::Real());

}  // namespace podium::storage
