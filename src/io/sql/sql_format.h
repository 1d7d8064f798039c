#pragma once

// SQL with named placeholders, which are checked when the program is compiled:
//
//   PODIUM_SQL("SELECT {key} FROM {rows}", QuoteName(spec.key), rows_)
//
// An argument is named by its last word, less a closing underscore. Its text goes in as it is, so
// quote names and values with sql_text.h. `{{` and `}}` give single braces.

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include "io/sql/relation.h"

#define PODIUM_SQL(pattern, ...) ::podium::sql::Pattern(pattern, #__VA_ARGS__).Fill({__VA_ARGS__})

/// Likewise, for a query that others will read as a relation.
#define PODIUM_RELATION(pattern, ...) \
  ::podium::sql::Relation::Query(::podium::sql::Pattern(pattern, #__VA_ARGS__).Fill({__VA_ARGS__}))

namespace podium::sql {

class Pattern {
 public:
  struct Argument {
    Argument(std::string_view value) : text(value) {}
    Argument(const std::string& value) : text(value) {}
    Argument(const char* value) : text(value) {}
    Argument(const Relation& relation) : text(relation.text()) {}
    /// A `TempTable`.
    template <typename Table>
      requires requires(const Table& table) { table.name().text(); }
    Argument(const Table& table) : text(table.name().text()) {}
    Argument(std::same_as<bool> auto value) : text(value ? "true" : "false") {}
    template <std::integral Integer>
      requires(sizeof(Integer) > 1)
    Argument(Integer number) : text(std::to_string(number)) {}

    std::string text;
  };

  /// `arguments` is their source text. A mistake shows as a call to a function that names it.
  consteval Pattern(const char* text, const char* arguments) : text_(text) {
    ReadNames(arguments);
    unsigned used = 0;
    for (const char* at = text; *at != '\0'; ++at) {
      if (*at != '{' && *at != '}') continue;
      if (at[1] == *at) {
        ++at;
        continue;
      }
      const char* const name = ++at;
      while (IsWordCharacter(*at)) ++at;
      const int index = IndexOf({name, at});
      if (*at != '}' || index < 0) PlaceholderHasNoArgument();
      used |= 1U << index;
    }
    if (used != (1U << count_) - 1) ArgumentIsUnusedOrSharesItsName();
  }

  [[nodiscard]] std::string Fill(std::initializer_list<Argument> arguments) const;

 private:
  static constexpr int kMostArguments = 16;

  static void PlaceholderHasNoArgument();
  static void ArgumentIsUnusedOrSharesItsName();

  static constexpr bool IsWordCharacter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  }

  consteval void ReadNames(const char* at) {
    for (int depth = 0; *at != '\0'; ++at) {
      if (*at == '"') {
        for (++at; *at != '"'; ++at) at += *at == '\\' ? 1 : 0;
      } else if (*at == '(' || *at == '{' || *at == '[') {
        ++depth;
      } else if (*at == ')' || *at == '}' || *at == ']') {
        --depth;
      } else if (*at == ',' && depth == 0) {
        ++count_;
      } else if (IsWordCharacter(*at)) {
        const char* const word = at;
        while (IsWordCharacter(at[1])) ++at;
        names_[count_] = {word, *at == '_' ? at : at + 1};
      }
    }
    ++count_;
  }

  [[nodiscard]] constexpr int IndexOf(std::string_view name) const {
    for (int i = 0; i < count_; ++i) {
      if (names_[i] == name) return i;
    }
    return -1;
  }

  const char* text_;
  std::string_view names_[kMostArguments];
  int count_ = 0;
};

}  // namespace podium::sql
