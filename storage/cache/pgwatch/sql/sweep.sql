-- pgwatch_random leaves no trace in the writer's session. A sequence would change
-- what its lastval() returns, and random() would use up its seeded numbers.
CREATE OR REPLACE FUNCTION pgwatch_random() RETURNS integer
RETURN interval_hash(clock_timestamp() - 'epoch') & 2147483647;

-- Writers sweep, so the log stays bounded with no follower. A sweep takes the old
-- rows out of 16 pages, picked at random. That is at least twice as much as is
-- written between two sweeps, so old rows come to fill at most half of the log.
-- It needs no index and no shared counter, and costs the same in a log of any size.
CREATE OR REPLACE FUNCTION pgwatch_sweep_pages() RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
	own_xid    xid8 := pg_current_xact_id();
	old_xid    xid8 := greatest(own_xid::text::bigint - 30000, 0);
	old_time   timestamptz := clock_timestamp() - interval '1 minute';
	pages      bigint := pg_relation_size('pgwatch_changes') / current_setting('block_size')::integer;
	first_page bigint := pgwatch_random() % greatest(pages, 1) / 16 * 16;
	first_row  tid := format('(%s,0)', first_page);
	end_row    tid := format('(%s,0)', first_page + 16);
BEGIN
	-- In a small log every sweep would meet other writers' new rows, and under
	-- SERIALIZABLE that counts as a conflict. Long lists are stored outside the pages.
	IF pages < 512 AND pg_table_size('pgwatch_changes') < pg_size_bytes('4 MB') THEN
		RETURN;
	END IF;
	WITH swept AS (
		DELETE FROM pgwatch_changes WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM pgwatch_changes
			WHERE ctid >= first_row AND ctid < end_row AND (xid < old_xid OR written < old_time) AND xid NOT IN ('0', own_xid)
			FOR UPDATE SKIP LOCKED))
		RETURNING xid)
	INSERT INTO pgwatch_changes (watch, lost) SELECT 'swept', array_agg(DISTINCT xid) FROM swept HAVING count(*) > 0;
EXCEPTION WHEN serialization_failure THEN
	-- Somebody else has swept these rows since the writer's snapshot was taken.
END $$;
