#include "inputs/values/json/decoder.h"

#include "base/text.h"
#include "inputs/values/caster.h"
#include "inputs/values/json/connect_schema.h"
#include "inputs/values/json/path_matcher.h"

namespace podium::values {
namespace {

struct Field {
  std::string name;
  std::vector<int> paths;
  std::unique_ptr<Caster> caster;
  std::vector<std::string> number_paths;  ///< `paths` as text, if the column holds one number.
};

bool IsOneNumber(const ColumnType& type) {
  return type.list_depth == 0 && type.scalar >= Scalar::kInt && type.scalar <= Scalar::kDecimal;
}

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

  bool CastPath(const JsonNode& root, const Field& field, size_t path, const Dialect& dialect,
                Cell& cell) {
    const PathMatcher::Match& match = matcher[field.paths[path]];
    if (!field.number_paths.empty()) {
      if (const auto number = DecodeConnectDecimal(root, field.number_paths[path], *match.node)) {
        const JsonNode node{.kind = JsonKind::kNumber, .json = *number, .text = *number};
        return CastMatch({&node}, *field.caster, dialect, cell, problem);
      }
    }
    return CastMatch(match, *field.caster, dialect, cell, problem);
  }

  void Fill(const JsonNode& root, const Field& field, const Dialect& dialect, Cell& cell) {
    cell.is_null = true;
    for (size_t path = 0; path < field.paths.size(); ++path) {
      if (matcher[field.paths[path]].node == nullptr) continue;
      if (!CastPath(root, field, path, dialect, cell)) {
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
    if (IsOneNumber(request.rule.type)) field.number_paths = request.paths;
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
      state.Fill(*root, state.fields[i], dialect, state.record.cells[i]);
    }
  }
  return state.record;
}

std::map<std::string, UnreadField> Decoder::UnreadFields() const {
  return state_->matcher.unread().Fields();
}

}  // namespace podium::values
