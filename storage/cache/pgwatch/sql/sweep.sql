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
	-- A small log is left alone. Few pages do not prove it small, since long lists are stored apart.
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
END $$;

-- pgwatch_overlaps says whether a transaction has run at the same time as this one.
CREATE OR REPLACE FUNCTION pgwatch_overlaps(other xid8) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
	RETURN other <> pg_current_xact_id() AND NOT pg_visible_in_snapshot(other, pg_current_snapshot()) AND pg_xact_status(other) IS NOT NULL;
EXCEPTION WHEN invalid_parameter_value THEN
	RETURN false; -- The id lies in the future, so it was restored from another server.
END $$;

-- Under SERIALIZABLE, two sweeps that come across each other's rows would fail one
-- of the writers. So writers that keep one snapshot take turns that never overlap.
-- One that has no turn leaves its sweep to the next. Sequences hold these two
-- numbers, because reading or setting one conflicts with nobody.
CREATE OR REPLACE FUNCTION pgwatch_sweep_in_turn() RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	due bigint := coalesce(pg_sequence_last_value('pgwatch_sweeps_owed'), 0) + 1;
BEGIN
	IF NOT pg_try_advisory_xact_lock(hashtext('pgwatch'), hashoid('pgwatch_changes'::regclass))
		OR pgwatch_overlaps(pg_sequence_last_value('pgwatch_last_sweeper')::text::xid8)
	THEN
		PERFORM setval('pgwatch_sweeps_owed', least(due, 64));
		RETURN;
	END IF;
	PERFORM setval('pgwatch_last_sweeper', pg_current_xact_id()::text::bigint), setval('pgwatch_sweeps_owed', 0);
	BEGIN
		PERFORM pgwatch_sweep_pages() FROM generate_series(1, due);
	EXCEPTION WHEN serialization_failure THEN
		-- Somebody else has swept these rows since the writer's snapshot was taken.
	END;
END $$;
