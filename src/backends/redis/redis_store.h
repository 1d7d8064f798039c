#pragma once

#include "serving/store/store.h"

namespace podium::redis {

/// Each space is one hash, `PREFIX:space:NAME`, which holds its lease too, so that a flush or an
/// eviction takes both. The set `PREFIX:spaces` names them.
Result<std::unique_ptr<serving::Store>> Open(const std::string& url,
                                             const std::string& environment);

}  // namespace podium::redis
