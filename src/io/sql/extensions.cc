#include "io/sql/extensions.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/text.h"
#include "io/sql/handles.h"
#include "io/sql/sql_text.h"

namespace podium::sql {

Result<void> LoadExtension(Engine& engine, const std::string& name) {
  namespace fs = std::filesystem;
  // The library's version is a constant inside it, so its address tells where the library is.
  Dl_info library{};
  PODIUM_CHECK(dladdr(duckdb_library_version(), &library) != 0);
  const fs::path platforms =
      fs::path(library.dli_fname).parent_path() / "../duckdb/extensions" / Engine::Version();
  std::error_code problem;
  for (fs::directory_iterator platform(platforms, problem), end; !problem && platform != end;
       platform.increment(problem)) {
    const fs::path file = platform->path() / (name + ".duckdb_extension");
    if (!fs::exists(file, problem)) continue;
    return engine.Configure(
        Format("LOAD {}; SET allow_unsigned_extensions = false", QuoteText(file.string())));
  }
  return Fail(Code::kUnsupported,
              Format("DuckDB's {} extension is not in {}", name, platforms.string()),
              Format("install the package duckdb-extension-{} beside libduckdb", name));
}

}  // namespace podium::sql
