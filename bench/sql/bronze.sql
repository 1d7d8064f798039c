-- A table made in file order numbers its rows in arrival order. Nothing later needs an order.
CREATE TABLE lines AS
SELECT _data, filename AS _source_file
FROM read_csv('landing/events/*', columns = {_data: 'VARCHAR'}, auto_detect = false, header = false,
              delim = e'\x01', quote = '', escape = '', filename = true);
SET preserve_insertion_order = false;

CREATE TABLE files AS SELECT _source_file, min(rowid) AS first_arrival FROM lines GROUP BY ALL;

-- One extraction serves both bronze and silver.
CREATE TABLE parsed AS
SELECT _data, _source_file, arrival - first_arrival + 1 AS _offset, arrival,
       record.messageId AS event_id,
       try_cast(record.timestamp AS TIMESTAMPTZ) AS event_time,
       record.context.library.version AS producer_version,
       record.event AS event_type,
       real_id(record.userId) AS user_id,
       real_id(coalesce(record.previousId, record.anonymousId)) AS anonymous_id,
       record.properties.item_id AS item_id,
       try_cast(record.properties.amount AS DECIMAL(12, 2)) AS amount,
       record.type AS call_type,
       coalesce(call_type, 'track') = 'track' AS is_track,
       CASE WHEN record IS NULL THEN 'parse'
            WHEN event_time IS NULL AND record.timestamp IS NOT NULL THEN 'cast:event_time'
            WHEN amount IS NULL AND record.properties.amount IS NOT NULL THEN 'cast:amount'
            WHEN NOT is_track THEN NULL
            WHEN event_id IS NULL THEN 'required:event_id'
            WHEN event_time IS NULL THEN 'required:event_time'
            WHEN event_type IS NULL THEN 'required:event_type'
            WHEN event_type NOT IN ('view', 'cart', 'purchase', 'login') THEN 'values:event_type'
            WHEN amount < 0 THEN 'amount_not_negative'
       END AS rule
FROM (
    SELECT *, rowid AS arrival,
           CASE WHEN json_valid(_data) THEN json_transform(_data, '{
               "type": "VARCHAR", "messageId": "VARCHAR", "timestamp": "VARCHAR",
               "event": "VARCHAR", "userId": "VARCHAR",
               "anonymousId": "VARCHAR", "previousId": "VARCHAR",
               "properties": {"item_id": "VARCHAR", "amount": "VARCHAR"},
               "context": {"library": {"version": "VARCHAR"}}}') END AS record
    FROM lines
)
JOIN files USING (_source_file);
DROP TABLE lines;

CREATE VIEW bronze.events AS
SELECT _data, _source_file, _offset, 1 AS _batch_id, clock() AS received_at,
       event_id, event_time, producer_version
FROM parsed;

CREATE TABLE item_rows AS
FROM read_csv('landing/items/*', all_varchar = true, header = true, filename = true);

CREATE VIEW bronze.items AS
SELECT json_object('item_id', item_id, 'category', category, 'price', price,
                   'updated_at', updated_at)::VARCHAR AS _data,
       filename AS _source_file, 1 AS _batch_id, clock() AS received_at
FROM item_rows;
