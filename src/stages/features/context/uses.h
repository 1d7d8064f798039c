#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/sql/analysis/sql_analysis.h"

namespace podium::features {

/// What one place in an expression says of the type of the value that stands there.
struct Use {
  enum class Strength {
    kNone,    ///< Any value will do.
    kGuess,   ///< The most usual of several that would do.
    kLikely,  ///< The first that a function takes.
    kSure,    ///< It is compared with a value of this type.
  };

  sql::Type type;
  Strength strength = Strength::kSure;
  bool is_lenient = false;
};

/// The types to try where nothing else tells, the most usual first.
const std::vector<sql::Type>& UsualTypes();

/// Finds how expressions use the fields of `context`. Binding cannot tell, since DuckDB casts
/// either side of a comparison.
class UseFinder {
 public:
  using Uses = std::map<std::string, Use>;  ///< By field, in lower case.

  /// All three outlive it. `known` may change between calls.
  UseFinder(sql::Engine& engine, const std::vector<sql::Column>& sides, const Uses& known)
      : engine_(engine), sides_(sides), known_(known) {}

  /// `whole` is the use of the expression itself. A field may be left out, or come several times.
  std::vector<std::pair<std::string, Use>> Find(const std::string& expression, const Use& whole);

 private:
  using Tree = sql::ExpressionTree;
  using Trees = std::vector<const Tree*>;
  using MaybeUse = std::optional<Use>;

  /// Of a lambda.
  struct Parameter {
    std::string list;  ///< The column whose items it takes; empty if it is none.
    MaybeUse type;
  };

  /// The type of `tree` as far as it is known, as a use of whatever is compared with it.
  MaybeUse TypeOf(const Tree& tree);
  MaybeUse TypeOfColumn(const std::string& path) const;
  MaybeUse TypeOfAny(const Trees& trees);
  /// Of a function, if operands of unknown type had the type `unknown`. Nothing if it would not
  /// bind.
  std::optional<sql::Type> ResultOf(const Tree& call, const sql::Type* unknown);

  void Note(const std::string& path, const Use& use);
  void Visit(const Tree& tree, const MaybeUse& use);
  void VisitAlike(const Trees& trees, const MaybeUse& fallback);
  void VisitLookup(const Tree& call, const MaybeUse& use);
  void VisitFunction(const Tree& call, const MaybeUse& use);

  sql::Engine& engine_;
  const std::vector<sql::Column>& sides_;
  const Uses& known_;
  std::map<std::string, Parameter> parameters_;
  std::map<std::string, std::optional<sql::Type>> results_;  ///< By the SQL that was bound.
  std::vector<std::pair<std::string, Use>> found_;
};

}  // namespace podium::features
