#include "records/dialect_text.h"

#include "records/text/encoding.h"

namespace podium::records {

std::string SettingsDialect(std::string_view format, const ReadOptions& options) {
  return values::RenderDialect(
      format, {.date_order = options.date_order, .decimal_mark = options.decimal_mark});
}

void AppendDialectWord(std::string& dialect, std::string_view name, std::string_view value) {
  dialect.append(" ").append(name).append("=");
  for (const char c : value) dialect += static_cast<unsigned char>(c) <= ' ' ? '_' : c;
}

void AppendEncodingWord(std::string& dialect, std::string_view encoding) {
  if (encoding != kUtf8) AppendDialectWord(dialect, "encoding", encoding);
}

std::string EncodingOf(std::string_view dialect) {
  constexpr std::string_view kStart = " encoding=";
  const size_t start = dialect.find(kStart);
  if (start == std::string_view::npos) return "";
  dialect.remove_prefix(start + kStart.size());
  return std::string(dialect.substr(0, dialect.find(' ')));
}

}  // namespace podium::records
