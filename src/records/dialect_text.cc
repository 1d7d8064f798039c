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

}  // namespace podium::records
