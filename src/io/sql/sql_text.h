#pragma once

// The only ways that names and values enter generated SQL.

#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "io/sql/relation.h"

namespace podium::sql {

std::string QuoteName(std::string_view name);

/// `"a", "b"`, each after `prefix`.
std::string QuoteNames(std::span<const std::string> names, std::string_view prefix = "");

/// `text` must be UTF-8.
std::string QuoteText(std::string_view text);

std::string QuoteTexts(std::span<const std::string> texts);

/// A path for `read_parquet`, which would otherwise expand `*`, `?` and `[`.
std::string QuotePath(std::string_view path);

/// Likewise a list of them, with its brackets.
std::string QuotePaths(std::span<const std::string> paths);

std::string InstantLiteral(Micros instant);

/// A user's expression or query in parentheses, safe against a closing comment or semicolon.
/// It must have passed `AnalyzeExpression` or `AnalyzeQuery`.
std::string Enclose(std::string_view sql);
inline Relation EncloseQuery(std::string_view query) { return Relation::Named(Enclose(query)); }

/// The number of line breaks before `offset`.
int LinesBefore(std::string_view text, size_t offset);

}  // namespace podium::sql
