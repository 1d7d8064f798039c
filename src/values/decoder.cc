#include "values/decoder.h"

#include "base/text.h"
#include "values/caster.h"
#include "values/path_matcher.h"

namespace podium::values {
namespace {

struct Field {
  std::string name;
  std::vector<int> paths;
  std::unique_ptr<Caster> caster;
};

bool CastMatch(const PathMatcher::Match& match, Caster& caster, Dialect dialect, Cell& cell,
               std::string& problem) {
  const JsonNode& node = *match.node;
  switch (match.origin) {
    case PathMatcher::Origin::kJson:
      dialect.tabular = false;
      return caster.Cast(node, dialect, cell, problem);
    case PathMatcher::Origin::kCell:
      return node.text.empty() || caster.Cast(TextNode(node.text), dialect, cell, problem);
    case PathMatcher::Origin::kBrokenCell:
      problem = Format("its path leads into {}, which is not JSON", ShowValue(node));
  }
  return false;
}

}  // namespace

struct Decoder::State {
  explicit State(bool note_unread_fields) : matcher(note_unread_fields) {}

  void Reject(std::string reason) {
    for (Cell& cell : record.cells) cell = {};
    record.rule = "parse";
    record.reason = std::move(reason);
  }

  void Fill(const Field& field, const Dialect& dialect, Cell& cell) {
    cell.is_null = true;
    for (const int path : field.paths) {
      if (matcher[path].node == nullptr) continue;
      if (!CastMatch(matcher[path], *field.caster, dialect, cell, problem)) {
        NoteFailedCast(field);
        break;
      }
      if (!cell.is_null) return;
    }
    cell.items.clear();
  }

  void NoteFailedCast(const Field& field) {
    if (!record.rule.empty()) return;
    record.rule = "cast:" + field.name;
    record.reason = Format("`{}`: {}", field.name, problem);
  }

  JsonParser parser;
  PathMatcher matcher;
  std::vector<Field> fields;
  DecodedRecord record;
  std::string problem;
};

Decoder::Decoder(const std::vector<FieldRequest>& requests, bool note_unread_fields)
    : state_(std::make_unique<State>(note_unread_fields)) {
  for (const FieldRequest& request : requests) {
    Field field{.name = request.name, .caster = std::make_unique<Caster>(request.rule)};
    for (const std::string& path : request.paths) {
      field.paths.push_back(state_->matcher.AddPath(path));
    }
    state_->fields.push_back(std::move(field));
  }
  state_->record.cells.resize(requests.size());
}

Decoder::~Decoder() = default;

const DecodedRecord& Decoder::Decode(std::string_view json, const Dialect& dialect) {
  State& state = *state_;
  state.record.rule.clear();
  state.record.reason.clear();
  const JsonNode* root = state.parser.Parse(json);
  if (root == nullptr) {
    state.Reject("the record is not valid JSON: " + state.parser.problem());
  } else if (root->kind != JsonKind::kObject) {
    state.Reject("the record is not a JSON object: " + ShowValue(*root));
  } else {
    state.matcher.MatchRecord(*root, dialect.tabular);
    for (size_t i = 0; i < state.fields.size(); ++i) {
      state.Fill(state.fields[i], dialect, state.record.cells[i]);
    }
  }
  return state.record;
}

std::map<std::string, UnreadField> Decoder::UnreadFields() const {
  return state_->matcher.unread().Fields();
}

}  // namespace podium::values
