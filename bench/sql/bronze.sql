CREATE VIEW lines AS
SELECT unnest(texts) AS _data, _source_file, unnest(range(1, len(texts) + 1)) AS _offset, file_number
FROM (
    SELECT filename AS _source_file, string_split(content, e'\n') AS texts, file_number
    FROM read_text('landing/events/*')
    JOIN (SELECT file, row_number() OVER (ORDER BY file) AS file_number FROM glob('landing/events/*'))
        ON file = filename
);

-- One extraction serves both bronze and silver. read_json would be a little faster, but with
-- ignore_errors it loses the good line that follows some cut-off ones.
CREATE TABLE parsed AS
SELECT _data, _source_file, _offset, (file_number << 32) + _offset AS arrival,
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
    SELECT *,
           CASE WHEN json_valid(_data) THEN json_transform(_data, '{
               "type": "VARCHAR", "messageId": "VARCHAR", "timestamp": "VARCHAR",
               "event": "VARCHAR", "userId": "VARCHAR",
               "anonymousId": "VARCHAR", "previousId": "VARCHAR",
               "properties": {"item_id": "VARCHAR", "amount": "VARCHAR"},
               "context": {"library": {"version": "VARCHAR"}}}') END AS record
    FROM lines
    WHERE _data <> ''
);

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
