#include "stages/features/versions/replay_function.h"

#include "base/pack.h"
#include "stages/features/versions/replay.h"

namespace podium::features {
namespace {

sql::Type ListOfNumbers(std::initializer_list<const char*> members) {
  sql::Type item{sql::Kind::kStruct};
  for (const char* name : members) item.children.push_back({name, {sql::Kind::kBigInt}});
  return sql::Type::ListOf(item);
}

}  // namespace

ReplayFunction::ReplayFunction(ReplayMode mode)
    : RowFunction({{ListOfNumbers({"rank", "place", "content", "opens", "known"})},
                   ListOfNumbers({"_valid_rank", "_opens", "_closes", "_from", "_until"})}),
      mode_(mode) {}

Result<sql::Made> ReplayFunction::Make(sql::Engine& /*engine*/, std::string_view recipe) {
  ReplayMode mode{};
  Unpack(recipe, mode);
  return std::make_shared<ReplayFunction>(mode);
}

std::vector<std::string> ReplayFunction::Recipes(int64_t /*bytes_per_task*/) const {
  return {Pack(mode_)};
}

void ReplayFunction::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  const sql::Vector& rows = arguments[0].child(0);
  std::vector<LoggedRow> log;
  for (size_t key = 0; key < arguments.rows(); ++key) {
    const auto [offset, length] = arguments[0].Items(key);
    log.clear();
    for (size_t row = offset; row < offset + length; ++row) {
      const auto member = [&](size_t index) { return rows.child(index).At<int64_t>(row); };
      log.push_back({member(0), member(1), member(2), member(3), member(4)});
    }
    std::vector<Period> periods =
        mode_ == ReplayMode::kVersions ? ReplayVersions(log) : ReplayLookups(log);
    if (mode_ == ReplayMode::kStrips) periods = CutIntoStrips(periods);

    size_t item = result.AddItems(key, periods.size());
    for (const auto& [rank, opens, closes, from, until] : periods) {
      for (size_t index = 0; const int64_t member : {rank, opens, closes, from, until}) {
        result.child(0).child(index++).SetInteger(item, member);
      }
      ++item;
    }
  }
}

}  // namespace podium::features
