// The commands that print a file of share/, for a shell or an editor.

#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "app/cli/shared_files.h"

namespace podium::cli {
namespace {

Result<int> PrintSharedFile(std::string_view path) {
  const auto found = std::ranges::find(SharedFiles(), path, &EmbeddedFile::path);
  PODIUM_CHECK(found != SharedFiles().end());
  Print(found->text);
  return 0;
}

}  // namespace

Command CompletionsCommand(Common& /*common*/) {
  const auto shell = std::make_shared<std::string>();
  return {.run = [shell](const Common&) { return PrintSharedFile("completions/podium." + *shell); },
          .options = {{"SHELL bash|zsh|fish", shell.get()}},
          .has_project = false};
}

Command SchemaCommand(Common& /*common*/) {
  return {.run = [](const Common&) { return PrintSharedFile("podium.schema.json"); },
          .has_project = false};
}

}  // namespace podium::cli
