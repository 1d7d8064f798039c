#pragma once

// Column names: made from a field's name, and read for what they say about its values.

#include <string>
#include <string_view>

namespace podium::init {

/// `Unit Price (€)` and `unitPrice` give `unit_price`. Letters beyond ASCII are kept as they are.
std::string SnakeCase(std::string_view text);

/// A valid table name from a file's name.
std::string TableNameFor(std::string_view file_name);

/// These take a name in snake case.
bool NamesId(std::string_view name);
bool NamesMoney(std::string_view name);
bool NamesTime(std::string_view name);

/// Whether any of the name's words is one of `words`, which spaces separate.
bool HasWord(std::string_view name, std::string_view words);

}  // namespace podium::init
