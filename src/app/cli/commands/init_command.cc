#include <algorithm>
#include <filesystem>

#include "app/cli/commands.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "io/storage/scratch_folder.h"
#include "stages/bronze/files/parquet_records.h"

namespace podium::cli {
namespace {

namespace fs = std::filesystem;

/// As a word of a shell command that the user may paste.
std::string ShellWord(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./").contains(c);
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  if (text.find_first_of("\"$`\\!") == std::string::npos) return '"' + text + '"';
  return "'" + ReplaceAll(text, "'", "'\\''") + "'";
}

}  // namespace

Result<int> Init(const Common& common, const InitArguments& arguments) {
  const std::string folder = (fs::path(common.where.folder) / arguments.folder).lexically_normal();
  std::error_code ignored;
  const storage::ScratchFolder scratch(fs::temp_directory_path(ignored));
  const init::Created created = PODIUM_TRY(
      arguments.from.empty()
          ? init::CreateFromTemplate(folder, arguments.template_name, arguments.size,
                                     common.now.value_or(WallClock()))
          : init::CreateFromFile(folder, arguments.from, bronze::MakeOpenContext(scratch.path()),
                                 arguments.encoding));

  const bool is_here = fs::equivalent(folder, ".", ignored);
  Say(Format("Made a project of {} in {}", Counted(created.files.size(), "file"),
             is_here ? "this folder" : Printable(folder)));
  for (const std::string& note : created.notes)
    Say(Styled(Style::kYellow, "note: ") + Printable(note));
  Say("\nNext:");
  if (!is_here) Say("  cd " + Printable(ShellWord(folder)));
  Say("  podium run");
  Say("  podium sql " + Printable(ShellWord(created.example_query)));
  return 0;
}

}  // namespace podium::cli
