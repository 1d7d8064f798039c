#pragma once

#include <vector>

#include "stages/bronze/files/corrector.h"

namespace podium::bronze {

/// A table property: the source's `encoding` when its rows were last decoded.
inline constexpr const char* kEncodingProperty = "podium.encoding";

/// Decodes by the source's `encoding`, if that is a code page, the rows that were not valid UTF-8
/// or were read in another code page, and counts them. It reads their files if `listed` has them,
/// and else works from bronze alone, which is enough for all but the table rows that were not
/// valid.
Result<int64_t> Redecode(Corrector& corrector, const project::BronzeSpec& source,
                         std::vector<LoadedFile> listed);

}  // namespace podium::bronze
