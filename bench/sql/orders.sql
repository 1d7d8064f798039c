CREATE MACRO draw(n, salt, sides) AS (hash(xor(hash(n), hash(salt || seed()))) % sides)::BIGINT;

-- Revision 0 is every order. Each later one changes a random order of every hundred.
CREATE MACRO orders(total, revision) AS TABLE
SELECT md5((n + total * seed())::VARCHAR)::UUID AS order_id,
       'user_' || draw(n, 'customer', total // 20) AS customer_id,
       'item_' || draw(n, 'item', total // 40) AS item_id,
       ['placed', 'paid', 'shipped', 'returned'][1 + (draw(n, 'status', 4) + revision) % 4] AS status,
       (499 + draw(n, 'amount' || revision, 40_000)) / 100 AS amount,
       TIMESTAMP '2026-05-01' + to_seconds(n * 30 * 86_400 // total) AS ordered_at,
       if(revision = 0, ordered_at, TIMESTAMP '2026-05-31' + to_minutes(revision)) AS updated_at
FROM (
    SELECT if(revision = 0, i, 100 * i + draw(i, 'changed' || revision, 100)) AS n
    FROM range(if(revision = 0, total, total // 100)) AS numbers(i)
);
