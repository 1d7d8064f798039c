#include "io/sql/sql_format.h"

#include <utility>

#include "base/result.h"

namespace podium::sql {

std::string Pattern::Fill(std::initializer_list<Argument> arguments) const {
  PODIUM_CHECK(std::cmp_equal(arguments.size(), count_));
  std::string sql;
  std::string_view rest = text_;
  for (size_t brace = 0; (brace = rest.find_first_of("{}")) != std::string_view::npos;) {
    sql += rest.substr(0, brace);
    rest.remove_prefix(brace);
    const bool is_escaped = rest[1] == rest[0];
    const size_t end = is_escaped ? 1 : rest.find('}');
    sql +=
        is_escaped ? rest.substr(0, 1) : arguments.begin()[IndexOf(rest.substr(1, end - 1))].text;
    rest.remove_prefix(end + 1);
  }
  return sql += rest;
}

}  // namespace podium::sql
