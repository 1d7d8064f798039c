// A ranking is saved as five texts and then any number of entries, each a text and a number. A
// positive number is the `n` of a `top`, and any other is a `Tag`.

#include <bit>

#include "base/bytes.h"
#include "serving/ranking/directory.h"

namespace podium::serving {
namespace {

using project::CandidateSpec;

enum class Tag { kSource = -9, kWith, kLearn, kModel, kInput, kLimit, kExplore, kReturn, kLog };

void AppendField(std::string& out, std::string_view text) { AppendSized(out, text); }
void AppendField(std::string& out, int64_t number) { AppendVarint(out, number); }

void AppendEntry(std::string& out, Tag tag, const auto&... fields) {
  std::string entry;
  (AppendField(entry, fields), ...);
  AppendSized(out, entry);
  AppendVarint(out, std::to_underlying(tag));
}

void ReadEntry(Tag tag, ByteReader& in, project::RankingSpec& spec) {
  const auto text = [&] { return std::string(in.Sized()); };
  const auto number = [&] { return static_cast<int64_t>(in.Varint()); };
  switch (tag) {
    case Tag::kSource:
      return spec.candidates.push_back(
          {{text()}, number(), static_cast<CandidateSpec::Kind>(number()), {text()}, text()});
    case Tag::kWith:
      return spec.with.push_back({text(), text()});
    case Tag::kLearn:
      spec.learn = {.from = project::TableName::Parse(text()),
                    .user = {text()},
                    .item = {text()},
                    .repeats = number() != 0,
                    .history = text()};
      return;
    case Tag::kModel:
      spec.model = {.path = text(), .text = text()};
      return;
    case Tag::kInput:
      return spec.inputs.push_back({text(), {text()}});
    case Tag::kLimit:
      return spec.limits.push_back({{text()}, number()});
    case Tag::kExplore:
      spec.explore = std::bit_cast<double>(number());
      return;
    case Tag::kReturn:
      return spec.returned.push_back({text(), {text()}});
    case Tag::kLog:
      spec.log = true;
      return;
  }
  in.Spoil();
}

}  // namespace

std::string EncodeRanking(const project::RankingSpec& spec) {
  std::string out;
  for (const std::string& text :
       {spec.name, spec.user, spec.item, spec.score.text, spec.filter ? spec.filter->text : ""}) {
    AppendSized(out, text);
  }
  for (const auto& [sql, n, kind, vector, metric] : spec.candidates) {
    if (kind == CandidateSpec::Kind::kTop) {
      AppendSized(out, sql.text);
      AppendVarint(out, n);
    } else {
      AppendEntry(out, Tag::kSource, sql.text, n, std::to_underlying(kind), vector.name, metric);
    }
  }
  for (const auto& [name, group] : spec.with) AppendEntry(out, Tag::kWith, name, group);
  if (const auto& learn = spec.learn) {
    AppendEntry(out, Tag::kLearn, learn->from.ToString(), learn->user.name, learn->item.name,
                learn->repeats, learn->history);
  }
  if (spec.model) AppendEntry(out, Tag::kModel, spec.model->path, spec.model->text);
  for (const auto& [name, sql] : spec.inputs) AppendEntry(out, Tag::kInput, name, sql.text);
  for (const auto& [by, most] : spec.limits) AppendEntry(out, Tag::kLimit, by.text, most);
  if (spec.explore > 0) AppendEntry(out, Tag::kExplore, std::bit_cast<int64_t>(spec.explore));
  for (const auto& [name, sql] : spec.returned) AppendEntry(out, Tag::kReturn, name, sql.text);
  if (spec.log) AppendEntry(out, Tag::kLog);
  return out;
}

std::string EncodeRankings(const RankingSpecs& rankings) {
  std::string bytes;
  for (const auto& [name, spec] : rankings) AppendSized(bytes, EncodeRanking(spec));
  return bytes;
}

RankingSpecs DecodeRankings(std::string_view bytes) {
  RankingSpecs rankings;
  for (ByteReader all(bytes); !all.rest().empty();) {
    ByteReader in(all.Sized());
    project::RankingSpec spec{.name{in.Sized()}};
    spec.user = in.Sized();
    spec.item = in.Sized();
    spec.score.text = in.Sized();
    if (const std::string_view filter = in.Sized(); !filter.empty())
      spec.filter.emplace().text = filter;
    while (!in.rest().empty()) {
      ByteReader entry(in.Sized());
      if (const auto number = static_cast<int64_t>(in.Varint()); number > 0) {
        spec.candidates.push_back({{std::string(entry.rest())}, number});
      } else {
        ReadEntry(static_cast<Tag>(number), entry, spec);
      }
      if (!entry.ok()) return {};
    }
    if (!all.ok() || !in.ok()) return {};
    rankings[spec.name] = spec;
  }
  return rankings;
}

}  // namespace podium::serving
