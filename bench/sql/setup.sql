SET TimeZone = 'UTC';
SET enable_progress_bar = false;
CREATE SCHEMA bronze;
CREATE SCHEMA silver;
CREATE SCHEMA quarantine;
CREATE SCHEMA gold;

-- Null for a junk id.
CREATE MACRO real_id(id) AS
    CASE WHEN lower(CASE WHEN id[1] IN ('"', '''') THEN trim(id, '"''') ELSE id END)
              NOT IN ('', 'null', 'undefined', 'none', 'nan', 'anonymous', '[object object]', '-1',
                      '00000000-0000-0000-0000-000000000000')
         THEN id END;
