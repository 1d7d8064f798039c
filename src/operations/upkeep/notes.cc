#include <filesystem>
#include <fstream>

#include "io/storage/disk.h"
#include "operations/upkeep/garbage.h"

namespace podium::upkeep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeader = "format 1\n";

fs::path PathOf(const step::Context& context, const std::string& name) {
  return fs::path(context.index_folder).parent_path() / "upkeep" / name;
}

}  // namespace

std::istringstream ReadNote(const step::Context& context, const std::string& name) {
  const std::string text = storage::ReadFile(PathOf(context, name)).value_or("");
  return std::istringstream(text.starts_with(kHeader) ? text.substr(kHeader.size()) : "");
}

void WriteNote(const step::Context& context, const std::string& name, const std::string& text) {
  const fs::path path = PathOf(context, name);
  std::error_code ignored;
  fs::remove(path, ignored);
  if (text.empty()) return;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream(path) << kHeader << text;
}

}  // namespace podium::upkeep
