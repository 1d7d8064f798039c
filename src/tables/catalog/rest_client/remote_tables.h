#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/storage/object_store.h"
#include "tables/catalog/rest_client/connection.h"
#include "tables/iceberg/catalog.h"

namespace podium::catalog {

/// A table as a REST catalog has it now.
struct RemoteTable {
  std::string location;  ///< Of its metadata file.
  Document metadata;     ///< Null if there is no such table.

  [[nodiscard]] bool exists() const { return !metadata.is_null(); }
  [[nodiscard]] bool IsGcEnabled() const;
};

/// `updates`, on the condition that the table is still `current`. If its `gc.enabled` is false, the
/// catalog keeps the history itself, so those that remove history are left out: Nessie refuses
/// them.
RestChange ChangeOf(const iceberg::TableName& name, const RemoteTable& current, Document updates);

/// The tables of one lake in a REST catalog, one at a time. An environment's namespaces are
/// called `env_NAME__silver` and so on there. Errors are as `RestConnection::Refusal` gives them,
/// and after any error a write may still have landed. One thread at a time.
class RemoteTables {
 public:
  /// `store` is the lake's, and must outlive it.
  RemoteTables(RestConnection connection, const std::string& environment,
               storage::ObjectStore& store);

  /// Those in top-level namespaces.
  Result<std::vector<iceberg::TableName>> Names();

  /// A table counts as missing only if the listings agree, since any proxy can answer 404.
  Result<RemoteTable> Load(const iceberg::TableName& name);

  /// Also creates its namespace, if need be.
  Result<RemoteTable> Create(const iceberg::TableName& name, const Document& metadata);

  Result<RemoteTable> Commit(const RestChange& change);

  /// In one request, if the catalog has one for it. Not every catalog makes that atomic, so only
  /// the tables themselves show what it did.
  void TryToCommitTogether(const std::vector<RestChange>& changes);

  /// Its files stay.
  [[nodiscard]] Result<void> Drop(const iceberg::TableName& name);

 private:
  Result<Document> AllPages(const std::string& path, const char* key);
  Result<bool> IsListed(const iceberg::TableName& name);
  Result<RemoteTable> TableIn(const http::ClientReply& reply);
  Result<RemoteTable> LoadEvenIfUnfinished(const iceberg::TableName& name);
  Result<void> CreateSpace(const std::string& space, const Document& properties);
  Result<RemoteTable> CreateInSpace(const iceberg::TableName& name, const Document& metadata);
  Result<RemoteTable> CreateUnfinished(const iceberg::TableName& name, Document request);
  Result<RemoteTable> Register(const iceberg::TableName& name, const Document& metadata);
  [[nodiscard]] Document RequestFor(const RestChange& change) const;
  [[nodiscard]] std::optional<std::string> OwnSpace(const std::string& remote_space) const;
  [[nodiscard]] std::string SpacePath(const std::string& space) const;
  [[nodiscard]] std::string TablesPath(const std::string& space) const;
  [[nodiscard]] std::string PathOf(const iceberg::TableName& name) const;

  RestConnection connection_;
  std::string space_prefix_;
  storage::ObjectStore& store_;
};

}  // namespace podium::catalog
