#pragma once

namespace podium::s3 {

/// Makes `s3://` a kind of object store, and lets requests be signed with AWS's credentials.
void Register();

}  // namespace podium::s3
