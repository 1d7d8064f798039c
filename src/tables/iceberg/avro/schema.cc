#include "tables/iceberg/avro/schema.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/encoding.h"
#include "tables/iceberg/json.h"

namespace podium::iceberg::avro {
namespace {

using NodePtr = std::shared_ptr<const Node>;

/// In the order of `Node::Kind`; a union has no name.
constexpr std::array<std::string_view, 13> kKindNames = {
    "null",   "boolean", "int",  "long",   "float", "double", "bytes",
    "string", "fixed",   "enum", "record", "array", "map"};

NodePtr Reject(const Json& json, std::string problem) {
  json.Reject({Code::kCorrupt, std::move(problem)});
  return std::make_shared<Node>();
}

/// Measures a node whose children are complete, and refuses what would be unsafe to decode.
NodePtr Finish(const Json& json, Node node) {
  node.takes_bytes = node.kind != Node::Kind::kNull && node.kind != Node::Kind::kRecord;
  for (const Child& child : node.children) {
    node.depth = std::max(node.depth, child.node->depth + 1);
    node.node_count += child.node->node_count;
    node.takes_bytes |= child.node->takes_bytes;
    if (node.depth > kMaxSchemaDepth || node.node_count > kMaxSchemaNodes) {
      return Reject(json, "its types are too many or nest too deeply");
    }
  }
  if (node.kind == Node::Kind::kArray && !node.children[0].node->takes_bytes) {
    return Reject(json, "an array holds a type with no content");
  }
  if (node.kind == Node::Kind::kFixed && node.size < 1) return Reject(json, "a fixed has no size");
  return std::make_shared<Node>(std::move(node));
}

class Parser {
 public:
  NodePtr Parse(const Json& json) {
    if (json.is_array()) {
      return Finish(json, {.kind = Node::Kind::kUnion, .children = json.Each([&](Json& branch) {
                             return Child{Parse(branch)};
                           })});
    }
    if (!json.is_string() && !json.Peek("type").is_string()) {
      return json.Peek("type").exists() ? Parse(json.Peek("type"))
                                        : Reject(json, "a type is missing");
    }
    const std::string word = (json.is_string() ? json : json.Peek("type")).String();
    const auto* known = std::ranges::find(kKindNames, word);
    if (known == kKindNames.end()) return FindNamed(json, word);
    const auto kind = static_cast<Node::Kind>(known - kKindNames.begin());
    if (json.is_string() && kind <= Node::Kind::kString) return Finish(json, {.kind = kind});
    return Define(json, kind);
  }

 private:
  /// Namespaces are not inherited: a full name that is unknown stands for its last part.
  static std::string ShortName(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  NodePtr FindNamed(const Json& json, const std::string& name) {
    const auto found = named_.find(named_.contains(name) ? name : ShortName(name));
    if (found != named_.end()) return found->second;
    return Reject(json,
                  Format("the type `{}` is unknown or contains itself", Abbreviate(name, 60)));
  }

  NodePtr Define(const Json& json, Node::Kind kind) {
    const Json logical = json.Peek("logicalType");
    Node node{.kind = kind, .logical_type = logical.is_string() ? logical.String() : ""};
    if (node.logical_type == "decimal") {
      node.is_decimal = true;
      node.precision = json.Peek("precision").IntOr(0);
      node.scale = json.Peek("scale").IntOr(0);
    }
    if (kind == Node::Kind::kEnum) node.symbols = json.Peek("symbols").Each(&Json::String);
    if (kind == Node::Kind::kFixed) node.size = json.Peek("size").Int();
    if (kind == Node::Kind::kArray) node.children.push_back({Parse(json.Peek("items"))});
    if (kind == Node::Kind::kMap) node.children.push_back({Parse(json.Peek("values"))});
    if (kind == Node::Kind::kRecord) {
      node.children = json.Peek("fields").Each([&](Json& field) {
        const Json name = field.Peek("name");
        return Child{Parse(field.Peek("type")), field.Peek("field-id").IntOr(-1),
                     name.is_string() ? name.String() : ""};
      });
    }
    NodePtr finished = Finish(json, std::move(node));
    if (const Json name = json.Peek("name"); name.is_string()) {
      named_[ShortName(name.String())] = finished;
      if (const Json space = json.Peek("namespace"); space.is_string()) {
        named_[space.String() + "." + name.String()] = finished;
      }
    }
    return finished;
  }

  std::map<std::string, NodePtr> named_;
};

}  // namespace

Result<NodePtr> ParseSchema(std::string_view json) {
  NodePtr root;
  const Result<void> read = ReadJson(json, [&](Json& value) { root = Parser().Parse(value); });
  if (!read) return Within("its Avro schema", read.error());
  return root;
}

std::string SafeName(std::string_view name) {
  std::string safe;
  for (const char c : name) {
    if (IsDigit(c) && safe.empty()) safe += '_';
    if (IsDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      safe += c;
    } else {
      safe += "_x" + ToHex({&c, 1});
    }
  }
  return safe;
}

}  // namespace podium::iceberg::avro
