#pragma once

// What upkeep remembers between runs, in small text files. Losing one only delays cleaning, so
// failures are ignored.

#include <sstream>
#include <string>

#include "stages/step/context.h"

namespace podium::upkeep {

/// Empty if the note is missing, or in a format that this version does not know.
std::istringstream ReadNote(const step::Context& context, const std::string& name);

/// Empty text removes the note. After a crash, it may be cut short.
void WriteNote(const step::Context& context, const std::string& name, const std::string& text);

}  // namespace podium::upkeep
