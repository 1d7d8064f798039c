#include "base/pack.h"
#include "stages/silver/judge/cast_functions.h"

namespace podium::silver {
namespace {

// How the casts reach a cluster's tasks. There each column counts its own junk ids.

using JunkRecipe = std::optional<std::vector<std::string>>;

JunkRecipe RecipeOf(const std::shared_ptr<JunkIds>& junk) {
  return junk != nullptr ? JunkRecipe(junk->ids()) : std::nullopt;
}

std::shared_ptr<JunkIds> MakeJunk(const JunkRecipe& ids) {
  return ids ? std::make_shared<JunkIds>(*ids) : nullptr;
}

int64_t Blocked(const std::shared_ptr<JunkIds>& junk) { return junk ? junk->blocked() : 0; }

}  // namespace

Result<sql::Made> DecodeFunction::Make(sql::Engine& /*engine*/, std::string_view recipe) {
  std::vector<values::FieldRequest> requests;
  std::vector<JunkRecipe> ids;
  files::ReadOptions options;
  Unpack(recipe, requests, ids, options);
  return std::make_shared<DecodeFunction>(
      requests, std::ranges::to<std::vector>(std::views::transform(ids, MakeJunk)), options);
}

std::vector<std::string> DecodeFunction::Recipes(int64_t /*bytes_per_task*/) const {
  return {Pack(requests_, std::ranges::to<std::vector>(std::views::transform(junk_, RecipeOf)),
               options_)};
}

Result<std::string> DecodeFunction::Report() {
  return Pack(UnreadFields(), std::ranges::to<std::vector>(std::views::transform(junk_, Blocked)));
}

void DecodeFunction::Absorb(std::string_view report) {
  std::map<std::string, values::UnreadField> unread;
  std::vector<int64_t> blocked;
  Unpack(report, unread, blocked);
  values::MergeUnreadFields(unread_in_tasks_, unread);
  for (size_t i = 0; i < junk_.size(); ++i) {
    if (junk_[i] != nullptr) junk_[i]->CountMore(blocked[i]);
  }
}

Result<sql::Made> CastFunction::Make(sql::Engine& /*engine*/, std::string_view recipe) {
  values::CastRule rule;
  JunkRecipe ids;
  files::ReadOptions options;
  Unpack(recipe, rule, ids, options);
  return std::make_shared<CastFunction>(rule, MakeJunk(ids), options);
}

std::vector<std::string> CastFunction::Recipes(int64_t /*bytes_per_task*/) const {
  return {Pack(rule_, RecipeOf(junk_), options_)};
}

Result<std::string> CastFunction::Report() { return Pack(Blocked(junk_)); }

void CastFunction::Absorb(std::string_view report) {
  int64_t blocked = 0;
  Unpack(report, blocked);
  if (junk_ != nullptr) junk_->CountMore(blocked);
}

}  // namespace podium::silver
