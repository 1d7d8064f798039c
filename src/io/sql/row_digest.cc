#include "io/sql/row_digest.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {

std::string RowDigest(const std::vector<std::string>& columns) {
  // Without a text among its parts, a short key is a number and not bytes.
  const std::string parts = "'', 'ASC NULLS LAST'" + JoinEach(columns, "", [](const auto& name) {
                              return ", " + QuoteName(name) + ", 'ASC NULLS LAST'";
                            });
  return PODIUM_SQL("md5_number(create_sort_key({parts}))", parts);
}

std::string UnevenDigests(const Relation& one, const Relation& other,
                          const std::vector<std::string>& columns) {
  const std::string digest = RowDigest(columns);
  return PODIUM_SQL(R"(
      SELECT _podium_digest
      FROM (SELECT {digest} AS _podium_digest, 1 AS _podium_weight FROM {one}
            UNION ALL SELECT {digest}, -1 FROM {other})
      GROUP BY _podium_digest HAVING sum(_podium_weight) <> 0)",
                    digest, one, other);
}

Relation WithDigestIn(const Relation& rows, const std::vector<std::string>& columns,
                      const Relation& digests) {
  const std::string digest = RowDigest(columns);
  return PODIUM_RELATION("FROM {rows} WHERE {digest} IN (FROM {digests})", rows, digest, digests);
}

}  // namespace podium::sql
