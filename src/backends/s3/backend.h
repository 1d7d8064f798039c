#pragma once

namespace podium::s3 {

/// Makes `s3://` a kind of object store.
void Register();

}  // namespace podium::s3
