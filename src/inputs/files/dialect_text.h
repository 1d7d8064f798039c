#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inputs/files/read_options.h"

namespace podium::files {

/// The dialect of a format in which nothing is detected: only the source's settings.
std::string SettingsDialect(std::string_view format, const ReadOptions& options,
                            std::string_view encoding);

/// Appends ` name=value`, spelling the value so that it stays one word.
void AppendDialectWord(std::string& dialect, std::string_view name, std::string_view value);

/// Appends the encoding, unless it is UTF-8.
void AppendEncodingWord(std::string& dialect, std::string_view encoding);

/// What `AppendEncodingWord` has appended to `dialect`; empty if nothing.
std::string EncodingOf(std::string_view dialect);

/// How many lines stand above the header, if `dialect` says that any do.
std::optional<int> TitleLinesOf(std::string_view dialect);

}  // namespace podium::files
