#include "inputs/files/dialect_text.h"

#include "inputs/files/text/encoding.h"
#include "inputs/values/scanner.h"

namespace podium::files {
namespace {

/// What follows `start` up to the next space; empty if `dialect` lacks it.
std::string_view WordOf(std::string_view dialect, std::string_view start) {
  const size_t at = dialect.find(start);
  if (at == std::string_view::npos) return "";
  dialect.remove_prefix(at + start.size());
  return dialect.substr(0, dialect.find(' '));
}

}  // namespace

std::string SettingsDialect(std::string_view format, const ReadOptions& options,
                            std::string_view encoding) {
  std::string dialect = values::RenderDialect(
      format, {.date_order = options.date_order, .decimal_mark = options.decimal_mark});
  AppendEncodingWord(dialect, encoding);
  return dialect;
}

void AppendDialectWord(std::string& dialect, std::string_view name, std::string_view value) {
  dialect.append(" ").append(name).append("=");
  for (const char c : value) dialect += static_cast<unsigned char>(c) <= ' ' ? '_' : c;
}

void AppendEncodingWord(std::string& dialect, std::string_view encoding) {
  if (encoding != kUtf8) AppendDialectWord(dialect, "encoding", encoding);
}

std::string EncodingOf(std::string_view dialect) {
  return std::string(WordOf(dialect, " encoding="));
}

std::optional<int> TitleLinesOf(std::string_view dialect) {
  const std::optional<int> line = values::ParseInteger<int>(WordOf(dialect, " header_line="));
  return line ? std::optional(*line - 1) : std::nullopt;
}

}  // namespace podium::files
