#pragma once

namespace podium::redis {

/// Makes `redis://` and `rediss://` kinds of online store.
void Register();

}  // namespace podium::redis
