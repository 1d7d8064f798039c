-- A row that changes nothing opens no version.
CREATE TABLE silver.items AS
WITH changes AS (
    SELECT item_id, category, price::DECIMAL(12, 2) AS price, updated_at::TIMESTAMPTZ AS updated_at
    FROM item_rows
)
SELECT *, updated_at AS effective_from, lead(updated_at) OVER in_time AS effective_to,
       effective_to IS NULL AS is_current
FROM (
    FROM changes
    QUALIFY (category, price) IS DISTINCT FROM
            lag((category, price)) OVER (PARTITION BY item_id ORDER BY updated_at)
)
WINDOW in_time AS (PARTITION BY item_id ORDER BY updated_at);

-- An item's first version also covers the time before it.
CREATE TABLE item_spans AS
SELECT item_id, category, price,
       if(effective_from = min(effective_from) OVER (PARTITION BY item_id),
          '-infinity'::TIMESTAMPTZ, effective_from) AS valid_from,
       coalesce(effective_to, 'infinity') AS valid_until
FROM silver.items;

CREATE VIEW quarantine.events AS
SELECT _data, _source_file, _offset, 1 AS _batch_id, clock() AS received_at,
       event_id, event_time, producer_version, rule,
       CASE rule WHEN 'parse' THEN 'the line is not JSON'
                 WHEN 'values:event_type' THEN format('event_type is "{}"', event_type)
                 WHEN 'amount_not_negative' THEN format('amount is {}', amount)
                 ELSE replace(replace(rule, 'cast:', 'cannot read '), 'required:', 'there is no ')
       END AS reason
FROM parsed
WHERE rule IS NOT NULL;

-- Few events are resent, so it is cheaper to list the losers than to choose the winners.
CREATE TABLE resent AS
WITH valid AS NOT MATERIALIZED (
    SELECT event_id, arrival FROM parsed WHERE rule IS NULL AND is_track
)
SELECT arrival
FROM valid
WHERE hash(event_id) IN (SELECT hash(event_id) FROM valid GROUP BY ALL HAVING count(*) > 1)
QUALIFY arrival > min(arrival) OVER (PARTITION BY event_id);

CREATE VIEW calls AS FROM parsed ANTI JOIN resent USING (arrival) WHERE rule IS NULL;

-- A turn is a run of one user's calls on a device. It owns the device's anonymous events in
-- (owns_after, owns_until]. Most devices have one user, and need no sort.
CREATE TABLE turns AS
WITH sightings AS NOT MATERIALIZED (
    SELECT anonymous_id, user_id, event_time, event_id
    FROM calls
    WHERE anonymous_id IS NOT NULL AND user_id IS NOT NULL
), links AS MATERIALIZED (
    SELECT anonymous_id, user_id, min(event_time) AS first_seen FROM sightings GROUP BY ALL
), shared AS MATERIALIZED (
    SELECT anonymous_id FROM links GROUP BY ALL HAVING count(*) > 1
), handovers AS (
    SELECT anonymous_id, user_id, event_id, event_time AS first_seen,
           lag(user_id) OVER in_time AS previous_user,
           lag(event_time, 1, '-infinity') OVER in_time AS owns_after
    FROM sightings SEMI JOIN shared USING (anonymous_id)
    WINDOW in_time AS (PARTITION BY anonymous_id ORDER BY event_time, event_id)
    QUALIFY user_id IS DISTINCT FROM previous_user
)
SELECT anonymous_id AS device, user_id AS owner, first_seen, previous_user, owns_after,
       lead(owns_after, 1, 'infinity')
           OVER (PARTITION BY anonymous_id ORDER BY first_seen, event_id) AS owns_until
FROM handovers
UNION ALL
SELECT anonymous_id, user_id, first_seen, NULL, '-infinity'::TIMESTAMPTZ, 'infinity'::TIMESTAMPTZ
FROM links ANTI JOIN shared USING (anonymous_id);

CREATE TABLE stitched AS
SELECT event_id, event_time, event_type, coalesce(user_id, owner) AS user_id, anonymous_id,
       calls.item_id, amount, call_type,
       coalesce(calls.user_id, owner, 'anon:' || anonymous_id) AS person_id, category,
       -- For features: an event whose owner shows up later is someone else's until then.
       CASE WHEN first_seen >= event_time THEN first_seen END AS linked_at,
       CASE WHEN first_seen >= event_time THEN previous_user END AS previous_user
FROM calls
LEFT JOIN turns
    ON device = CASE WHEN user_id IS NULL THEN anonymous_id END
    AND event_time > owns_after AND event_time <= owns_until
LEFT JOIN item_spans
    ON item_spans.item_id = calls.item_id AND event_time >= valid_from AND event_time < valid_until
WHERE is_track;

CREATE VIEW silver.events AS SELECT * EXCLUDE (linked_at, previous_user) FROM stitched;
