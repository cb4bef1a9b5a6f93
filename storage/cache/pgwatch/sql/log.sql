-- The log. It is unlogged, which makes it cheap to write and keeps it out of
-- publications. A crash or a failover empties it, and followers notice that.
-- For the same reason, a log with other columns can simply be replaced.
IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass('pgwatch_changes') AND attname = 'written') THEN
	IF to_regclass('pgwatch_changes') IS NOT NULL THEN
		DROP TABLE pgwatch_changes;
	END IF;
	CREATE UNLOGGED TABLE pgwatch_changes (
		xid     xid8        DEFAULT pg_current_xact_id(), -- 0 for the epoch
		written timestamptz DEFAULT clock_timestamp(),
		watch   text,   -- a watch's name, 'swept' or 'epoch'
		changed text[], -- NULL stands for every row
		lost    xid8[]  -- transactions whose rows are no longer here
	) WITH (vacuum_truncate = false);
	CREATE INDEX ON pgwatch_changes (xid);
END IF;

{{template "sweep.sql"}}
-- pgwatch_log logs a list, or every row if the list is NULL or too long.
CREATE OR REPLACE FUNCTION pgwatch_log(watch text, listed text[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
	IF cardinality(listed) <= 50000 THEN
		listed := ARRAY(SELECT DISTINCT unnest(listed) COLLATE "C");
	END IF;
	PERFORM pgwatch_sweep_pages();
	INSERT INTO pgwatch_changes (watch, changed) VALUES (watch, CASE WHEN cardinality(listed) <= 5000 THEN listed END);
END $$;

-- pgwatch_is_routine says whether a trigger may log a list as it is, which saves
-- it the call of pgwatch_log. It says no by lot, once for every 16 kB of lists.
CREATE OR REPLACE FUNCTION pgwatch_is_routine(listed text[]) RETURNS boolean
RETURN array_length(listed, 1) <= 5000 AND pg_column_size(listed) <= pgwatch_random() % 16384;

-- pgwatch_too_many_rows counts a row trigger's calls in this transaction. At the
-- first one past the limit it logs every row, so the rest need not be listed.
CREATE OR REPLACE FUNCTION pgwatch_too_many_rows(watch text) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	counter text := 'pgwatch.' || watch;
	fired   integer := coalesce(nullif(current_setting(counter, true), ''), '0')::integer + 1;
BEGIN
	IF fired <= 5001 THEN
		counter := set_config(counter, fired::text, true);
	END IF;
	IF fired = 5001 THEN
		PERFORM pgwatch_log(watch, NULL);
	END IF;
	RETURN fired > 5000;
END $$;
