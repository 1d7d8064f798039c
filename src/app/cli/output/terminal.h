#pragma once

// Data goes to stdout, and all else to stderr.

#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace podium::cli {

enum class Style { kBold, kDim, kRed, kYellow, kGreen };

bool StdoutIsTerminal();
bool StderrIsTerminal();

/// Coloured if stderr is a terminal and NO_COLOR is not set.
std::string Styled(Style style, std::string_view text);

/// Text from data or files, made safe to show: control characters and bad bytes are spelled out.
std::string Printable(std::string_view text);

void Print(std::string_view data);
void PrintLine(std::string_view data);
inline void PrintJson(const Json& json) { PrintLine(json.text()); }

/// A line on stderr, as it is.
void Say(std::string_view line);

void Warn(std::string_view text);
void PrintError(const Error& error);

/// An error if anything printed could not be written.
Result<void> FlushStdout();

/// 1 failed, 2 wrong usage or project file, 3 a check failed.
int ExitCodeFor(Code code);

}  // namespace podium::cli
