-- The features of each row of `labels`, straight from the definitions: slow, and only for checking.
WITH sightings AS (
    SELECT anonymous_id, user_id, event_time, event_id
    FROM calls
    WHERE anonymous_id IS NOT NULL AND user_id IS NOT NULL
), devices AS (
    SELECT label_id, label_time, person_id, anonymous_id
    FROM labels JOIN sightings ON user_id = person_id
    UNION
    SELECT label_id, label_time, person_id, person_id[6:]
    FROM labels
    WHERE person_id LIKE 'anon:%'
), anonymous_events AS (
    SELECT label_id, person_id, event.event_id,
           coalesce(
               arg_min(seen.user_id, (seen.event_time, seen.event_id))
                   FILTER (seen.event_time >= event.event_time),
               arg_max(seen.user_id, (seen.event_time, seen.event_id)),
               'anon:' || any_value(event.anonymous_id)) AS owner_then
    FROM devices
    JOIN calls AS event USING (anonymous_id)
    LEFT JOIN sightings AS seen
        ON seen.anonymous_id = event.anonymous_id AND seen.event_time < label_time
    WHERE event.user_id IS NULL AND event.is_track
    GROUP BY label_id, person_id, event.event_id
), own_events AS (
    SELECT label_id, event_id FROM anonymous_events WHERE owner_then = person_id
    UNION ALL
    SELECT label_id, event_id FROM labels JOIN calls ON user_id = person_id WHERE is_track
), windows AS (
    SELECT *, date_trunc('minute', label_time - INTERVAL 1 HOUR) AS start_1h,
           date_trunc('hour', label_time - INTERVAL 7 DAY) AS start_7d,
           date_trunc('day', label_time - INTERVAL 30 DAY) AS start_30d
    FROM labels
), users AS (
    SELECT label_id,
           count(*) FILTER (event_type = 'view' AND event_time >= start_1h) AS views_1h,
           count(*) FILTER (event_type = 'view' AND event_time >= start_7d) AS views_7d,
           sum(amount) FILTER (event_type = 'purchase' AND event_time >= start_30d) AS spend_30d,
           histogram(category) FILTER (event_type = 'view' AND event_time >= start_30d) AS categories,
           list(event.item_id ORDER BY event_time DESC, event_id DESC)
               FILTER (event.item_id IS NOT NULL)[:5] AS recent_items
    FROM windows
    JOIN own_events USING (label_id)
    JOIN silver.events AS event USING (event_id)
    WHERE event_time < label_time
    GROUP BY label_id
), items AS (
    SELECT label_id,
           count(*) FILTER (event_type = 'view' AND event_time >= start_7d) AS views_7d,
           count(*) FILTER (event_type = 'purchase' AND event_time >= start_30d) AS purchases_30d
    FROM windows
    JOIN silver.events USING (item_id)
    WHERE event_time < label_time
    GROUP BY label_id
)
SELECT labels.*,
       coalesce(users.views_1h, 0) AS user__views_1h,
       coalesce(users.views_7d, 0) AS user__views_7d,
       coalesce(spend_30d, 0) AS user__spend_30d,
       coalesce(categories, MAP {}) AS user__category_views_30d,
       coalesce(recent_items, []) AS user__recent_items,
       category AS item__category,
       price AS item__price,
       coalesce(items.views_7d, 0) AS item__views_7d,
       coalesce(purchases_30d, 0) AS item__purchases_30d
FROM labels
LEFT JOIN users USING (label_id)
LEFT JOIN items USING (label_id)
LEFT JOIN item_spans
    ON item_spans.item_id = labels.item_id AND valid_from <= label_time AND label_time < valid_until;
