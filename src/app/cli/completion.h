#pragma once

// The shells' scripts hold no list of commands: at each Tab they ask `podium complete`.

#include <span>
#include <string>
#include <vector>

#include "app/cli/command.h"

namespace podium::cli {

/// What the last of `words` may become: a line for each, as the word, a tab and its description.
/// The one line `:files` or `:folders` leaves it to the shell. `words` follow the program's name,
/// which takes `options` itself.
std::string Complete(const std::vector<Option>& options, const std::vector<Command>& commands,
                     std::span<const std::string> words);

}  // namespace podium::cli
